/* A symlink in the image may redirect a mount, as /var/run does. But a mount can also cover the very link that led to
 * it. Its files are then in reach under another name, while masks and mounts that were meant for them go astray. */
#include "base/path.h"
#include "base/text.h"
#include "linux/rootfs.h"

#include <string.h>

static bool leads_to(const LzRootfs *rootfs, const char *path, int mount_fd, bool *out, GError **error) {
    lz_autofd int fd = lz_path_open(rootfs->fd, path, O_PATH, 0);
    uint64_t found = 0, wanted = 0;
    if (fd < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        return lz_fail(error, errno, "open '%s'", path);
    if ((fd >= 0 && !lz_mount_id(fd, "", &found, error)) || !lz_mount_id(mount_fd, "", &wanted, error))
        return false;
    *out = fd >= 0 && found == wanted;
    return true;
}

/* Where the kernel says that fd lies, to be freed. */
static char *locate(int fd, GError **error) {
    char link[32];
    g_autofree char *path = g_malloc0(PATH_MAX);
    g_snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, PATH_MAX - 1) > 0)
        return g_steal_pointer(&path);
    lz_error_set(error, errno, "read '%s'", link);
    return NULL;
}

/* It must be at its destination, or else be covered altogether. */
static bool check_place(const LzRootfs *rootfs, const LzHeldMount *held, GError **error) {
    bool at_destination = false, in_reach = true;
    if (!leads_to(rootfs, held->mount->destination, held->fd, &at_destination, error) || at_destination)
        return at_destination;
    g_autofree char *root = locate(rootfs->fd, error);
    g_autofree char *path = root ? locate(held->fd, error) : NULL;
    if (!path || (g_str_has_prefix(path, root) && !leads_to(rootfs, path + strlen(root), held->fd, &in_reach, error)))
        return false;
    return !in_reach || lz_fail(error, 0, "a mount has covered the symlink that led to it");
}

static bool check_outside_system(const LzRootfs *rootfs, const LzHeldMount *held, GError **error) {
    g_autofree char *root = locate(rootfs->fd, error);
    g_autofree char *path = root ? locate(held->fd, error) : NULL;
    for (const char **name = (const char *[]){"/dev", "/proc", "/sys", NULL}; path && *name; name++) {
        g_autofree char *guarded = g_build_filename(root, *name, NULL);
        if (lz_text_path_within(path, guarded))
            return lz_fail(error, 0, "a symlink of the root leads it into '%s'", *name);
    }
    return path != NULL;
}

/* Devices are made there as root, which must not happen in one of the host's volumes. */
static bool check_dev(const LzRootfs *rootfs, GError **error) {
    lz_autofd int fd = lz_path_make(rootfs->fd, "/dev", S_IFDIR);
    uint64_t found = 0, root = 0;
    if (fd < 0)
        return lz_fail(error, errno, "make '/dev'");
    if (!lz_mount_id(fd, "", &found, error) || !lz_mount_id(rootfs->fd, "", &root, error))
        return false;
    bool ours = found == rootfs->dev_mount_id || found == root;
    return ours || lz_fail(error, 0, "'/dev' leads into another mount");
}

bool lz_rootfs_verify(const LzRootfs *rootfs, GError **error) {
    for (size_t i = 0; i < rootfs->behind_links->len; i++) {
        const LzHeldMount *held = &g_array_index(rootfs->behind_links, LzHeldMount, i);
        if (!check_place(rootfs, held, error)
            || (rootfs->config->extras.guards_system && !check_outside_system(rootfs, held, error)))
            return lz_wrap(error, "mount '%s'", held->mount->destination);
    }
    return check_dev(rootfs, error);
}
