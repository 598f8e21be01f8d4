#include "linux/rootfs.h"
#include "base/path.h"

#include <sys/syscall.h>

static bool open_directory(int dir_fd, const char *path, int *out_fd, GError **error) {
    *out_fd = openat(dir_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *out_fd >= 0 || lz_fail(error, errno, "open '%s'", path);
}

/* What we mount under the copy must not spread to the original. */
static bool clone_as_slave(int fd, int *out_fd, GError **error) {
    return lz_mount_clone(fd, true, out_fd, error) && lz_mount_propagate(*out_fd, MS_SLAVE | MS_REC, error);
}

bool lz_rootfs_clone(const char *path, int *out_fd, GError **error) {
    lz_autofd int fd = -1;
    return (open_directory(AT_FDCWD, path, &fd, error) && clone_as_slave(fd, out_fd, error))
        || lz_wrap(error, "root.path");
}

/* Only the root of a mount can be changed, so climb to it. */
static bool unshare_mount_of(int fd, GError **error) {
    lz_autofd int parent_fd = -1;
    struct stat here, above;
    if (lz_mount_propagate(fd, MS_SLAVE, error))
        return true;
    if (!lz_forgive(error, EINVAL) || !open_directory(fd, "..", &parent_fd, error))
        return false;
    if (fstat(fd, &here) < 0 || fstat(parent_fd, &above) < 0 || lz_path_same_file(&here, &above))
        return lz_fail(error, 0, "the mount that holds it is out of reach");
    return unshare_mount_of(parent_fd, error);
}

/* The namespace starts as a peer of the host's. It may stay one only so that a shared volume can be. */
static bool stop_propagation_to_host(uint32_t wanted, int rootfs_fd, GError **error) {
    if (wanted & MS_SHARED)
        return unshare_mount_of(rootfs_fd, error);
    unsigned long kind = wanted & MS_PRIVATE && wanted & MS_REC ? MS_PRIVATE : MS_SLAVE;
    return mount(NULL, "/", NULL, kind | MS_REC, NULL) == 0 || lz_fail(error, errno, "set the propagation of '/'");
}

bool lz_rootfs_prepare(LzRootfs *rootfs, GError **error) {
    lz_autofd int fd = -1;
    rootfs->shares_namespace = rootfs->fd >= 0;
    rootfs->sealed_later = g_array_new(false, false, sizeof(int));
    rootfs->behind_links = g_array_new(false, false, sizeof(LzHeldMount));
    if (!lz_fd_raise_limit(&rootfs->file_limit, error))
        return false;
    lz_rootfs_clone_shared_volumes(rootfs);
    bool done = open_directory(AT_FDCWD, rootfs->path, &fd, error)
        && (rootfs->shares_namespace
            || (stop_propagation_to_host(rootfs->config->rootfs_propagation, fd, error)
                && clone_as_slave(fd, &rootfs->fd, error)))
        && lz_mount_attach(rootfs->fd, fd, error)
        /* Attaching under a shared mount makes it shared again. */
        && (!rootfs->shares_namespace || lz_mount_propagate(rootfs->fd, MS_SLAVE | MS_REC, error));
    return done || lz_wrap(error, "root.path");
}

/* pivot_root(".", ".") stacks the old root on the new one, so the image needs no directory to park it in. */
static bool pivot_here(GError **error) {
    lz_autofd int old_fd = -1;
    if (!open_directory(AT_FDCWD, "/", &old_fd, error))
        return false;
    if (syscall(SYS_pivot_root, ".", ".") < 0)
        return lz_fail(error, errno, errno == EINVAL ? "pivot_root (on a ramdisk, use --no-pivot)" : "pivot_root");
    /* Or the unmount would spread to the host. */
    if (!lz_mount_propagate(old_fd, MS_SLAVE | MS_REC, error))
        return false;
    return (fchdir(old_fd) == 0 && umount2(".", MNT_DETACH) == 0) || lz_fail(error, errno, "detach the host's root");
}

static bool move_here(GError **error) {
    static const char *const revealing[] = {"/proc", "/sys"};
    /* While a whole one is in the namespace, a nested user namespace may mount its own, without our masks. */
    for (size_t i = 0; i < G_N_ELEMENTS(revealing); i++)
        if ((mount(NULL, revealing[i], NULL, MS_SLAVE | MS_REC, NULL) < 0 || umount2(revealing[i], MNT_DETACH) < 0)
            && errno != ENOENT && errno != EINVAL)
            return lz_fail(error, errno, "detach the host's '%s'", revealing[i]);
    if (mount(NULL, "/", NULL, MS_SLAVE, NULL) < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0)
        return lz_fail(error, errno, "move the root");
    return true;
}

bool lz_rootfs_enter(LzRootfs *rootfs, bool pivot, GError **error) {
    uint32_t propagation = rootfs->config->rootfs_propagation;
    if (fchdir(rootfs->fd) < 0)
        return lz_fail(error, errno, "enter '%s'", rootfs->path);
    if (!rootfs->shares_namespace && !(pivot ? pivot_here(error) : move_here(error)))
        return false;
    if (((rootfs->shares_namespace || !pivot) && chroot(".") < 0) || chdir("/") < 0)
        return lz_fail(error, errno, "change root to '%s'", rootfs->path);
    if (setrlimit(RLIMIT_NOFILE, &rootfs->file_limit) < 0)
        return lz_fail(error, errno, "restore the limit on open files");
    return !propagation || lz_mount_propagate(rootfs->fd, propagation, error)
        || lz_wrap(error, "linux.rootfsPropagation");
}

bool lz_rootfs_unmount(const char *path, uint64_t mount_id, GError **error) {
    uint64_t found = 0;
    if (!lz_mount_id(AT_FDCWD, path, &found, error))
        return lz_forgive(error, ENOENT);
    if (found != mount_id)
        return true;
    /* A volume below may be a peer of the host's mount, which would then go too. */
    return (mount(NULL, path, NULL, MS_PRIVATE | MS_REC, NULL) == 0 && umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
        || lz_fail(error, errno, "unmount '%s'", path);
}
