#include "base/file.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

char *lz_file_read_fd(int fd, const char *name, size_t *out_size, GError **error) {
    g_autofree char *text = NULL;
    size_t size = 0, room = 0;
    ssize_t count = 0;
    do {
        if (size == room) {
            room = MIN(MAX(4 * room, 4096), LZ_FILE_MAX + 1);
            text = g_realloc(text, room + 1);
        }
        count = TEMP_FAILURE_RETRY(read(fd, text + size, room - size));
        if (count < 0) {
            lz_error_set(error, errno, "read '%s'", name);
            return NULL;
        }
        size += (size_t) count;
        if (size > LZ_FILE_MAX) {
            lz_error_set(error, 0, "'%s' is larger than the limit of %d MiB", name, LZ_FILE_MAX >> 20);
            return NULL;
        }
    } while (count > 0);
    text[size] = '\0';
    if (out_size)
        *out_size = size;
    return g_steal_pointer(&text);
}

char *lz_file_read(int dir_fd, const char *path, size_t *out_size, GError **error) {
    lz_autofd int fd = openat(dir_fd, path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0)
        return lz_file_read_fd(fd, path, out_size, error);
    lz_error_set(error, errno, "open '%s'", path);
    return NULL;
}

int lz_file_open_if_only_ours(int dir_fd, const char *name, mode_t type) {
    lz_autofd int fd = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0 || (st.st_mode & S_IFMT) != type || st.st_uid != geteuid()
        || st.st_mode & (S_IWGRP | S_IWOTH))
        return -1;
    return g_steal_fd(&fd);
}

bool lz_file_write(int dir_fd, const char *path, const char *text, GError **error) {
    lz_autofd int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || TEMP_FAILURE_RETRY(write(fd, text, strlen(text))) < 0) /* A memory limit gives way to any signal. */
        return lz_fail(error, errno, "write '%s' to '%s'", text, path);
    return true;
}

static bool link_into_place(int fd, int dir_fd, const char *path) {
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", fd);
    if (linkat(AT_FDCWD, source, dir_fd, path, AT_SYMLINK_FOLLOW) == 0)
        return true;
    return errno == EEXIST && unlinkat(dir_fd, path, 0) == 0
        && linkat(AT_FDCWD, source, dir_fd, path, AT_SYMLINK_FOLLOW) == 0;
}

/* For file systems without O_TMPFILE, such as NFS. */
static bool publish_by_rename(int dir_fd, const char *path, const void *data, size_t size, mode_t mode) {
    g_autofree char *temporary = g_strdup_printf("%s.%d~", path, getpid());
    lz_autofd int fd = openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return false;
    if (lz_fd_write_all(fd, data, size) && renameat(dir_fd, temporary, dir_fd, path) == 0)
        return true;
    int saved = errno;
    unlinkat(dir_fd, temporary, 0);
    errno = saved;
    return false;
}

bool lz_file_publish(int dir_fd, const char *path, const void *data, size_t size, mode_t mode, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    lz_autofd int fd = openat(dir_fd, parent, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    bool done = fd >= 0 ? lz_fd_write_all(fd, data, size) && link_into_place(fd, dir_fd, path)
                        : errno == EOPNOTSUPP && publish_by_rename(dir_fd, path, data, size, mode);
    return done || lz_fail(error, errno, "write '%s'", path);
}

static bool replace(int dir_fd, const char *path, const char *text, bool syncs, GError **error) {
    g_autofree char *draft = g_strconcat(path, LZ_DRAFT, NULL);
    lz_autofd int fd = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && lz_fd_write_all(fd, text, strlen(text)) && (!syncs || fdatasync(fd) == 0)
        && renameat(dir_fd, draft, dir_fd, path) == 0)
        return true;
    int cause = errno;
    unlinkat(dir_fd, draft, 0);
    return lz_fail(error, cause, "write '%s'", path);
}

bool lz_file_replace(int dir_fd, const char *path, const char *text, GError **error) {
    return replace(dir_fd, path, text, false, error);
}

bool lz_file_replace_durably(int dir_fd, const char *path, const char *text, GError **error) {
    return replace(dir_fd, path, text, true, error);
}

static bool has_type(int dir_fd, const struct dirent64 *entry, unsigned char type) {
    struct stat st;
    if (type == DT_UNKNOWN || entry->d_type != DT_UNKNOWN)
        return type == DT_UNKNOWN || entry->d_type == type;
    return fstatat(dir_fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 && IFTODT(st.st_mode) == type;
}

/* Not by readdir(), whose buffer makes the heap grow and shrink for each directory. */
char **lz_file_list(int dir_fd, const char *path, unsigned char type, GError **error) {
    _Alignas(struct dirent64) char buffer[8192];
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    lz_autofd int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ssize_t size = -1;
    while (fd >= 0 && (size = getdents64(fd, buffer, sizeof buffer)) > 0)
        for (const char *at = buffer; at < buffer + size; at += ((const struct dirent64 *) at)->d_reclen) {
            const struct dirent64 *entry = (const struct dirent64 *) at;
            if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..") && has_type(fd, entry, type))
                g_strv_builder_add(names, entry->d_name);
        }
    if (size == 0 || (fd >= 0 && errno == ENOENT)) /* It has been removed meanwhile. */
        return g_strv_builder_end(names);
    lz_error_set(error, errno, "list '%s'", path);
    return NULL;
}

bool lz_file_remove_tree(int dir_fd, const char *name, GError **error) {
    lz_autofd int fd = openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return lz_fail(error, errno, "open '%s'", name);
    g_auto(GStrv) entries = lz_file_list(fd, ".", DT_UNKNOWN, error);
    for (char **entry = entries; entry && *entry; entry++)
        if (unlinkat(fd, *entry, 0) < 0 && errno == EISDIR && !lz_file_remove_tree(fd, *entry, error))
            return false;
    return entries && (unlinkat(dir_fd, name, AT_REMOVEDIR) == 0 || lz_fail(error, errno, "remove '%s'", name));
}
