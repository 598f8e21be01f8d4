#include "base/path.h"
#include "linux/rootfs.h"

#include <sys/sysmacros.h>

static const LzDevice default_devices[] = {
    {.path = "/dev/null", .type = S_IFCHR, .major = 1, .minor = 3},
    {.path = "/dev/zero", .type = S_IFCHR, .major = 1, .minor = 5},
    {.path = "/dev/full", .type = S_IFCHR, .major = 1, .minor = 7},
    {.path = "/dev/random", .type = S_IFCHR, .major = 1, .minor = 8},
    {.path = "/dev/urandom", .type = S_IFCHR, .major = 1, .minor = 9},
    {.path = "/dev/tty", .type = S_IFCHR, .major = 5, .minor = 0},
};

static const LzPair default_links[] = {
    {"fd", "/proc/self/fd"},       {"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"},
    {"stderr", "/proc/self/fd/2"}, {"core", "/proc/kcore"},      {"ptmx", "pts/ptmx"},
};

static bool is_device(const struct stat *st, const LzDevice *device) {
    return (st->st_mode & S_IFMT) == device->type
        && (device->type == S_IFIFO || st->st_rdev == makedev(device->major, device->minor));
}

bool lz_rootfs_open_host_device(const LzDevice *device, int *out_fd, GError **error) {
    g_autofree char *by_number =
        g_strdup_printf("/dev/%s/%u:%u", device->type == S_IFBLK ? "block" : "char", device->major, device->minor);
    const char *paths[] = {device->path, by_number};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        lz_autofd int fd = open(paths[i], O_PATH | O_CLOEXEC);
        struct stat st;
        if (fd >= 0 && fstat(fd, &st) == 0 && is_device(&st, device)) {
            *out_fd = g_steal_fd(&fd);
            return true;
        }
    }
    return lz_fail(error, 0, "the host's '%s' is missing, or is not device %u:%u", device->path, device->major,
                   device->minor);
}

/* A user namespace cannot make nodes, and an image may have a plain file in the way. Read-only still lets the device
 * be written, and keeps the owner and mode of the host's node out of reach. */
static bool bind_from_host(int dir_fd, const char *name, const LzDevice *device, GError **error) {
    if (mknodat(dir_fd, name, S_IFREG | 0644, 0) < 0 && errno != EEXIST)
        return lz_fail(error, errno, "make a mount point");
    lz_autofd int target_fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    lz_autofd int source_fd = -1;
    struct stat st;
    if (target_fd < 0 || fstat(target_fd, &st) < 0)
        return lz_fail(error, errno, "open");
    if (is_device(&st, device))
        return true;
    if (!S_ISREG(st.st_mode))
        return lz_fail(error, 0, "something other than device %u:%u is in its place", device->major, device->minor);
    return lz_rootfs_open_host_device(device, &source_fd, error)
        && lz_mount_bind(source_fd, target_fd, LZ_READ_ONLY, error);
}

static bool make_device(const LzRootfs *rootfs, const LzDevice *device, GError **error) {
    g_autofree char *parent = g_path_get_dirname(device->path);
    g_autofree char *name = g_path_get_basename(device->path);
    lz_autofd int dir_fd = lz_path_make(rootfs->fd, parent, S_IFDIR);
    if (dir_fd < 0)
        return lz_fail(error, errno, "make '%s'", parent);
    mode_t mode = device->file_mode ? *device->file_mode & ALLPERMS : 0666;
    if (mknodat(dir_fd, name, device->type | mode, makedev(device->major, device->minor)) < 0)
        return errno == EPERM || errno == EEXIST ? bind_from_host(dir_fd, name, device, error)
                                                 : lz_fail(error, errno, "make the node");
    if ((device->uid || device->gid) && fchownat(dir_fd, name, device->uid, device->gid, AT_SYMLINK_NOFOLLOW) < 0)
        return lz_fail(error, errno, "set the owner");
    return true;
}

static bool make_links(int root_fd, GError **error) {
    lz_autofd int dev_fd = lz_path_make(root_fd, "/dev", S_IFDIR);
    if (dev_fd < 0)
        return lz_fail(error, errno, "make '/dev'");
    unlinkat(dev_fd, "ptmx", 0); /* A node there would not lead to the container's own terminals. */
    for (size_t i = 0; i < G_N_ELEMENTS(default_links); i++)
        if (symlinkat(default_links[i].value, dev_fd, default_links[i].key) < 0 && errno != EEXIST)
            return lz_fail(error, errno, "link '/dev/%s'", default_links[i].key);
    return true;
}

static bool is_configured(const LzConfig *config, const char *path) {
    LZ_EACH (device, config->devices)
        if (g_str_equal(device->path, path))
            return true;
    LZ_EACH (mount, config->mounts)
        if (g_str_equal(mount->destination, path))
            return true;
    return false;
}

bool lz_rootfs_make_devices(LzRootfs *rootfs, GError **error) {
    bool dev_is_bound = false;
    LZ_EACH (mount, rootfs->config->mounts)
        if (g_str_equal(mount->destination, "/dev"))
            dev_is_bound = mount->flags & LZ_MOUNT_BIND;
    if (dev_is_bound) /* It is the host's to fill. */
        return true;
    for (const LzDevice *device = default_devices; device < default_devices + G_N_ELEMENTS(default_devices); device++)
        if (!is_configured(rootfs->config, device->path) && !make_device(rootfs, device, error))
            return lz_wrap(error, "device '%s'", device->path);
    LZ_EACH (device, rootfs->config->devices)
        if (!g_str_equal(device->path, "/dev/ptmx") && !make_device(rootfs, device, error))
            return lz_wrap(error, "device '%s'", device->path);
    return make_links(rootfs->fd, error);
}

bool lz_rootfs_make_device_points(int root_fd, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(default_devices); i++) {
        lz_autofd int fd = lz_path_make(root_fd, default_devices[i].path, S_IFREG);
        if (fd < 0)
            return lz_fail(error, errno, "make '%s'", default_devices[i].path);
    }
    return make_links(root_fd, error);
}
