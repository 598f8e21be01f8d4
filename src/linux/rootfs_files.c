/* What the runtime itself puts on a new tmpfs. */
#include "base/path.h"
#include "linux/rootfs.h"

#include <string.h>
#include <sys/sendfile.h>

bool lz_rootfs_make_part(int tmpfs_fd, size_t index, mode_t mode, int *out_fd, GError **error) {
    g_autofree char *name = g_strdup_printf("%zu", index);
    lz_autofd int fd = mkdirat(tmpfs_fd, name, mode) < 0 ? -1 : lz_path_open_beneath(tmpfs_fd, name, O_PATH);
    return (fd >= 0 || lz_fail(error, errno, "make a directory")) && lz_mount_clone(fd, false, out_fd, error);
}

/* Neighbours in the list mostly share their directory. */
typedef struct {
    char *path;
    int fd;
} Directory;

static bool open_directory(int root_fd, const char *path, Directory *dir) {
    if (dir->fd >= 0 && g_str_equal(dir->path, path))
        return true;
    g_free(dir->path);
    lz_fd_clear(&dir->fd);
    dir->path = g_strdup(path);
    dir->fd = lz_path_make(root_fd, path, S_IFDIR);
    return dir->fd >= 0;
}

static bool copy_file(int dir_fd, const char *name, const char *source) {
    lz_autofd int from_fd = open(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (from_fd < 0)
        return errno == ENOENT || errno == EACCES;
    lz_autofd int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    ssize_t size = fd < 0 ? -1 : 1;
    while (size > 0)
        size = sendfile(fd, from_fd, NULL, INT_MAX);
    return size == 0;
}

static bool make_file(int root_fd, const LzFile *file, Directory *dir) {
    g_autofree char *parent = file->text ? g_path_get_dirname(file->path) : g_strdup(file->path);
    const char *name = strrchr(file->path, '/') + 1;
    if (!open_directory(root_fd, parent, dir))
        return false;
    if (!file->text)
        return true;
    if (file->kind == LZ_FILE_LINK)
        return symlinkat(file->text, dir->fd, name) == 0;
    if (file->kind == LZ_FILE_COPY)
        return copy_file(dir->fd, name, file->text);
    lz_autofd int fd = openat(dir->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd >= 0 && lz_fd_write_all(fd, file->text, strlen(file->text));
}

bool lz_rootfs_make_files(int root_fd, const LzConfig *config, GError **error) {
    Directory dir = {NULL, -1};
    bool made = true;
    LZ_EACH (file, config->extras.files) /* With EEXIST, a mount is in its place. */
        made = made
            && (make_file(root_fd, file, &dir) || errno == EEXIST || lz_fail(error, errno, "make '%s'", file->path));
    g_free(dir.path);
    lz_fd_clear(&dir.fd);
    return made;
}
