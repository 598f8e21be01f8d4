/* What the runtime itself puts on a new tmpfs. */
#include "base/path.h"
#include "linux/rootfs.h"

#include <string.h>

bool lz_rootfs_make_part(int tmpfs_fd, size_t index, mode_t mode, int *out_fd, GError **error) {
    g_autofree char *name = g_strdup_printf("%zu", index);
    lz_autofd int fd = mkdirat(tmpfs_fd, name, mode) < 0 ? -1 : lz_path_open_beneath(tmpfs_fd, name, O_PATH);
    return (fd >= 0 || lz_fail(error, errno, "make a directory")) && lz_mount_clone(fd, false, out_fd, error);
}

static bool make_file(int root_fd, const LzFile *file) {
    g_autofree char *parent = file->text ? g_path_get_dirname(file->path) : g_strdup(file->path);
    g_autofree char *name = g_path_get_basename(file->path);
    lz_autofd int dir_fd = lz_path_make(root_fd, parent, S_IFDIR);
    if (dir_fd < 0 || !file->text || file->is_link)
        return dir_fd >= 0 && (!file->text || symlinkat(file->text, dir_fd, name) == 0);
    lz_autofd int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd >= 0 && lz_fd_write_all(fd, file->text, strlen(file->text));
}

bool lz_rootfs_make_files(const LzRootfs *rootfs, GError **error) {
    LZ_EACH (file, rootfs->config->extras.files)
        if (!make_file(rootfs->fd, file) && errno != EEXIST) /* Then a mount is in its place. */
            return lz_fail(error, errno, "make '%s'", file->path);
    return true;
}
