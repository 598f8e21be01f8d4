#include "files/walk.h"
#include "base/fd.h"

#include <dirent.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

bool lz_walk_check_not_proc(int fd, const char *path, GError **error) {
    struct statfs fs;
    if (fstatfs(fd, &fs) < 0)
        return lz_files_fail(error, errno, "open '%s'", path);
    return fs.f_type != PROC_SUPER_MAGIC
        || lz_fail(error, LZ_FILES_FORBIDDEN, "'%s' is in /proc, which only a command can use", path);
}

/* On an overlay, whatever is not a directory has the device of its layer. */
bool lz_walk_is_mount(int dir_fd, dev_t dir_device, const struct stat *st) {
    struct statfs fs;
    if (st->st_dev == dir_device)
        return false;
    return S_ISDIR(st->st_mode) || fstatfs(dir_fd, &fs) < 0 || fs.f_type != OVERLAYFS_SUPER_MAGIC;
}

static bool skip_unreadable(const LzWalk *walk, const LzNode *node, GError **error) {
    return errno == ENOENT || walk->skip(walk->data, node, LZ_SKIP_UNREADABLE, error);
}

static bool walk_node(const LzWalk *walk, const LzNode *node, unsigned depth, GError **error);

static bool walk_child(const LzWalk *walk, const LzNode *parent, LzNode child, unsigned depth, GError **error) {
    bool is_below_dot = g_str_equal(parent->path, ".");
    g_autofree char *path = g_build_filename(is_below_dot ? "" : parent->path, child.name, NULL);
    child.path = path;
    if (fstatat(child.dir_fd, child.name, &child.st, AT_SYMLINK_NOFOLLOW) < 0)
        return skip_unreadable(walk, &child, error);
    if (!walk->enters_mounts && lz_walk_is_mount(child.dir_fd, parent->st.st_dev, &child.st))
        return walk->skip(walk->data, &child, LZ_SKIP_MOUNT, error);
    return walk_node(walk, &child, depth + 1, error);
}

static bool walk_children(const LzWalk *walk, const LzNode *node, DIR *dir, unsigned depth, GError **error) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry)
            return !errno || skip_unreadable(walk, node, error);
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..")
            && !walk_child(walk, node, (LzNode){.dir_fd = dirfd(dir), .name = entry->d_name}, depth, error))
            return false;
    }
}

static bool walk_directory(const LzWalk *walk, const LzNode *node, unsigned depth, GError **error) {
    mode_t mode = node->st.st_mode & 01777;
    bool is_opened_up = (mode & walk->needed) != walk->needed && node->st.st_uid == geteuid()
        && fchmodat(node->dir_fd, node->name, mode | walk->needed, 0) == 0;
    lz_autofd int fd = openat(node->dir_fd, node->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir)
        return skip_unreadable(walk, node, error);
    fd = -1;
    bool succeeded = (depth > 0 || lz_walk_check_not_proc(dirfd(dir), node->path, error))
        && walk->visit(walk->data, node, error) && walk_children(walk, node, dir, depth, error);
    if (is_opened_up)
        fchmod(dirfd(dir), mode);
    closedir(dir);
    return succeeded && (!walk->leave || walk->leave(walk->data, node, error));
}

static bool walk_node(const LzWalk *walk, const LzNode *node, unsigned depth, GError **error) {
    if (!S_ISDIR(node->st.st_mode))
        return walk->visit(walk->data, node, error);
    if (depth >= walk->max_depth)
        return walk->skip(walk->data, node, LZ_SKIP_TOO_DEEP, error);
    return walk_directory(walk, node, depth, error);
}

bool lz_walk(const LzWalk *walk, int dir_fd, const char *name, const char *path, GError **error) {
    LzNode top = {.dir_fd = dir_fd, .name = name, .path = path};
    if (fstatat(dir_fd, name, &top.st, AT_SYMLINK_NOFOLLOW) < 0)
        return walk->skip(walk->data, &top, LZ_SKIP_UNREADABLE, error);
    return walk_node(walk, &top, 0, error);
}

int lz_walk_open_parent(int dir_fd, const char *path) {
    g_autofree char *copy = g_strdup(path);
    int fd = fcntl(dir_fd, F_DUPFD_CLOEXEC, 0);
    for (char *rest = copy, *name = strsep(&rest, "/"); rest && fd >= 0; name = strsep(&rest, "/")) {
        lz_autofd int parent_fd = fd;
        fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}
