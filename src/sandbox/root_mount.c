/* Mounts the overlay. build(), near the end, is the whole story. Its parts are mounted in a namespace that we enter
 * only for this, so nothing is ever mounted on the host, and only a detached copy of the result is kept. */
#include "base/path.h"
#include "linux/credentials.h"
#include "linux/mount_calls.h"
#include "linux/userns.h"
#include "policy/policy.h"
#include "sandbox/root.h"
#include "storage/disk.h"
#include "storage/tree.h"

#include <linux/magic.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/vfs.h>

/* Whatever the kernel's defaults are, an upper directory then stands for itself, and can be a layer of a snapshot. */
#define PLAIN "index=off,metacopy=off,redirect_dir=nofollow"

typedef struct {
    LzArena *arena;
    const char *data;
    const LzPolicy *policy;
    const LzLease *lease;
    LzSandboxRoot *root;

    LzIdRange uids, gids; /* From the owners as they are stored. */
    int userns_fd;        /* Has that map. */
    int scratch_fd;       /* The disk or the tmpfs. */
    int raw_fd;           /* The same, with no map. */
    GArray *lower_fds;    /* From the top. */
    GArray *other_fds;
} Builder;

static int keep(GArray *fds, int fd) {
    g_array_append_val(fds, fd);
    return fd;
}

static bool make_directory(Builder *builder, const char *name, int *out_fd, GError **error) {
    return lz_tree_make_directory(builder->scratch_fd, name, out_fd, error) && keep(builder->other_fds, *out_fd) >= 0;
}

/* Without the mounts below it. Before Linux 6.15 an overlay takes only what is attached. */
static bool attach_mapped(Builder *builder, int source_fd, int userns_fd, int target_fd, int *out_fd, GError **error) {
    return lz_mount_clone(source_fd, false, out_fd, error) && keep(builder->other_fds, *out_fd) >= 0
        && (userns_fd < 0 || lz_mount_idmap(*out_fd, userns_fd, false, error))
        && lz_mount_attach(*out_fd, target_fd, error);
}

static bool make_map(LzIdRange *uids, LzIdRange *gids, size_t count, int *out_fd, GError **error) {
    return lz_userns_new((LzIdMap){uids, count}, (LzIdMap){gids, count}, out_fd, error);
}

/* With one user, the other owners get ids that no process has. With none, their files could not even be removed. */
static bool choose_ids(Builder *builder, GError **error) {
    const LzIdRange others = {1, UINT32_C(1) << 31, LZ_ACCOUNT_IDS - 1};
    const LzLease *lease = builder->lease;
    if (!lease)
        return true;
    builder->uids = lease->first_uid ? (LzIdRange){0, lease->first_uid, LZ_ACCOUNT_IDS} : (LzIdRange){0, lease->uid, 1};
    builder->gids = lease->first_uid ? (LzIdRange){0, lease->first_gid, LZ_ACCOUNT_IDS} : (LzIdRange){0, lease->gid, 1};
    return make_map((LzIdRange[]){builder->uids, others}, (LzIdRange[]){builder->gids, others},
                    lease->first_uid ? 1 : 2, &builder->userns_fd, error);
}

static bool open_in_data(Builder *builder, const char *name, int *out_fd, GError **error) {
    const char *path = lz_arena_printf(builder->arena, "%s/%s", builder->data, name);
    return lz_tree_open_directory(AT_FDCWD, path, out_fd, error) && keep(builder->other_fds, *out_fd) >= 0;
}

/* No snapshot is taken of a tmpfs, so that needs no map, and before Linux 6.3 could have none. */
static bool mount_scratch(Builder *builder, GError **error) {
    int64_t disk = builder->lease ? lz_policy_disk(builder->policy) : 0;
    int point_fd = -1;
    bool is_made = disk ? lz_disk_make(builder->root->data_fd, disk, &builder->raw_fd, error)
                        : lz_mount_new("tmpfs", "tmpfs", LZ_STRINGS("size=16m", "nr_inodes=16k", "mode=755"),
                                       MOUNT_ATTR_NODEV, &builder->raw_fd, error);
    builder->scratch_fd = builder->raw_fd;
    return is_made && open_in_data(builder, LZ_MOUNT_POINT, &point_fd, error)
        && lz_mount_attach(builder->raw_fd, point_fd, error)
        && (!disk
            || attach_mapped(builder, builder->raw_fd, builder->userns_fd, builder->raw_fd, &builder->scratch_fd,
                             error));
}

static bool add_layers(Builder *builder, LzStrings names, int layers_fd, GError **error) {
    for (size_t i = names.count; i-- > 0;) {
        g_autofree char *path = g_build_filename(names.items[i], LZ_LAYER_TREE, NULL);
        int fd = -1;
        if (!lz_tree_open_directory(layers_fd, path, &fd, error))
            return false;
        keep(builder->lower_fds, fd);
    }
    return true;
}

static bool add_stored_layers(Builder *builder, GError **error) {
    const LzRootRecipe *recipe = &builder->root->recipe;
    int source_fd = -1, point_fd = -1, layers_fd = -1;
    if (!recipe->changes.count && !recipe->layers.count)
        return true;
    /* clang-format off */
    return open_in_data(builder, LZ_LAYERS, &source_fd, error)
        && make_directory(builder, "layers", &point_fd, error)
        && (attach_mapped(builder, source_fd, builder->userns_fd, point_fd, &layers_fd, error)
            || lz_wrap(error, "the data directory"))
        && add_layers(builder, recipe->changes, layers_fd, error)
        && add_layers(builder, recipe->layers, layers_fd, error);
    /* clang-format on */
}

/* Layers are named by their fds, from /proc/self/fd: the options of hundreds then fit the kernel's limit, and show the
 * sandbox no path of the host's. */
static bool mount_overlay(int point_fd, unsigned long flags, const char *options, GError **error) {
    g_autofree char *point = g_strdup_printf("%d", point_fd);
    lz_autofd int here_fd = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool is_mounted =
        (chdir("/proc/self/fd") == 0 && mount("overlay", point, "overlay", flags | MS_NODEV, options) == 0)
        || lz_fail(error, errno, "mount an overlay");
    return (fchdir(here_fd) == 0 || lz_fail(is_mounted ? error : NULL, errno, "go back")) && is_mounted;
}

/* With one user, that stands in for the directory's owner. */
static bool attach_host_files(Builder *builder, int *out_fd, GError **error) {
    const char *dir = builder->root->recipe.dir ? builder->root->recipe.dir : "/";
    lz_autofd int source_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC), own_userns_fd = -1;
    int point_fd = -1;
    struct stat st;
    struct statfs fs;
    if (source_fd < 0 || fstat(source_fd, &st) < 0 || fstatfs(source_fd, &fs) < 0)
        return lz_fail(error, errno, "open '%s'", dir);
    if (fs.f_type == OVERLAYFS_SUPER_MAGIC)
        return lz_fail(error, EINVAL, "put two overlays on '%s', which is one itself", dir);
    if ((st.st_mode & (S_IROTH | S_IXOTH)) != (S_IROTH | S_IXOTH))
        return lz_fail(error, 0, "'%s' is closed to ordinary users, and so to the sandbox; see chmod o+rx", dir);
    bool has_own_map = builder->uids.size == 1 && (st.st_uid || st.st_gid);
    /* clang-format off */
    return ((!has_own_map || make_map(&(LzIdRange){st.st_uid, builder->uids.host_id, 1},
                                      &(LzIdRange){st.st_gid, builder->gids.host_id, 1}, 1, &own_userns_fd, error))
            && make_directory(builder, "host", &point_fd, error)
            && attach_mapped(builder, source_fd, has_own_map ? own_userns_fd : builder->userns_fd, point_fd, out_fd, error))
        || lz_wrap(error, "'%s'", dir);
    /* clang-format on */
}

/* The map makes the sandbox's root the owner of the host's files, and so would let it read all of them. But an overlay
 * reads its layers with the rights of whoever has mounted it. So this one is mounted by a stranger to those files, with
 * no capability over them, and the kernel itself keeps out what an ordinary user could not read. */
static bool mount_as_stranger(const Builder *builder, int point_fd, int layer_fd, int host_fd, GError **error) {
    enum { STRANGER = INT32_MAX };
    g_autofree char *options = g_strdup_printf("lowerdir=%d:%d,metacopy=off,redirect_dir=follow", layer_fd, host_fd);
    bool is_mounted = lz_credentials_use_files_as(STRANGER, STRANGER, false, error)
        && mount_overlay(point_fd, MS_RDONLY, options, error);
    return lz_credentials_use_files_as(builder->uids.host_id, builder->gids.host_id, true, is_mounted ? error : NULL)
        && is_mounted;
}

/* Where the host's files take no map or no overlay, one user can still add files beside their directories. */
static bool add_mount_points(Builder *builder, GError **error) {
    int fd = -1;
    return lz_tree_make_directory(builder->scratch_fd, "cover", &fd, error) && keep(builder->lower_fds, fd) >= 0
        && lz_root_fill_without_view(builder->arena, fd, builder->root, error);
}

static bool add_view(Builder *builder, GError **error) {
    int host_fd = -1, layer_fd = -1, point_fd = -1, view_fd = -1;
    LzRootView view = {0};
    if (builder->root->recipe.image)
        return true;
    if (!attach_host_files(builder, &host_fd, error))
        return builder->uids.size == 1 && lz_forgive(error, EINVAL) && add_mount_points(builder, error);
    /* clang-format off */
    return make_directory(builder, "cover", &layer_fd, error)
        && lz_root_fill_view(builder->arena, layer_fd, builder->root, &view, error)
        && make_directory(builder, "view", &point_fd, error)
        && mount_as_stranger(builder, point_fd, layer_fd, host_fd, error)
        && lz_tree_open_directory(builder->scratch_fd, lz_arena_printf(builder->arena, "view/%s", view.part), &view_fd, error)
        && keep(builder->lower_fds, view_fd) >= 0
        && lz_root_find_submounts(builder->arena, view_fd, &view, builder->root, error);
    /* clang-format on */
}

/* An image may have no layer at all. "volatile" spares every fsync, as nothing here outlasts a crash. */
static bool mount_root(Builder *builder, int *out_fd, GError **error) {
    int upper_fd = -1, work_fd = -1, point_fd = -1, empty_fd = -1;
    if (!make_directory(builder, "upper", &upper_fd, error) || !make_directory(builder, "work", &work_fd, error)
        || !make_directory(builder, "root", &point_fd, error)
        || (!builder->lower_fds->len && !make_directory(builder, "empty", &empty_fd, error)))
        return false;
    g_autoptr(GString) options = g_string_new(NULL);
    g_string_printf(options, PLAIN ",volatile,upperdir=%d,workdir=%d,lowerdir=%d", upper_fd, work_fd,
                    empty_fd >= 0 ? empty_fd : g_array_index(builder->lower_fds, int, 0));
    for (guint i = 1; i < builder->lower_fds->len; i++)
        g_string_append_printf(options, ":%d", g_array_index(builder->lower_fds, int, i));
    bool has_sudo = builder->lease && builder->policy->sudo;
    return mount_overlay(point_fd, has_sudo ? 0 : MS_NOSUID, options->str, error)
        && make_directory(builder, "root", out_fd, error)
        && lz_tree_open_directory(builder->raw_fd, "upper", &builder->root->upper_fd, error);
}

static bool build(Builder *builder, GError **error) {
    LzSandboxRoot *root = builder->root;
    int fd = -1;
    /* clang-format off */
    return (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 || lz_fail(error, errno, "make the mounts private"))
        && choose_ids(builder, error)
        && mount_scratch(builder, error)
        /* Under an id that is not mapped, the overlay could make no file, and would silently be read-only. */
        && lz_credentials_use_files_as(builder->uids.host_id, builder->gids.host_id, true, error)
        && add_stored_layers(builder, error)
        && add_view(builder, error)
        && mount_root(builder, &fd, error)
        && (!builder->lease || lz_root_set_up(builder->arena, fd, builder->policy, builder->lease, root, error))
        && lz_mount_clone(fd, false, &root->mount_fd, error);
    /* clang-format on */
}

/* To enter a namespace changes the root and the working directory too. */
static bool build_apart(Builder *builder, GError **error) {
    lz_autofd int namespace_fd = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    lz_autofd int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    lz_autofd int here_fd = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (namespace_fd < 0 || root_fd < 0 || here_fd < 0 || unshare(CLONE_NEWNS) < 0)
        return lz_fail(error, errno, "make a mount namespace");
    mode_t callers_umask = umask(022);
    bool is_built = build(builder, error);
    GError **later = is_built ? error : NULL;
    umask(callers_umask);
    return lz_credentials_use_files_as(0, 0, true, later)
        && ((setns(namespace_fd, CLONE_NEWNS) == 0 && fchdir(root_fd) == 0 && chroot(".") == 0 && fchdir(here_fd) == 0)
            || lz_fail(later, errno, "leave the mount namespace"))
        && is_built;
}

bool lz_root_mount(LzArena *arena, const char *data, const LzPolicy *policy, const LzLease *lease, LzSandboxRoot *root,
                   GError **error) {
    g_autoptr(GArray) lower_fds = lz_fd_array_new();
    g_autoptr(GArray) other_fds = lz_fd_array_new();
    Builder builder = {arena,
                       data,
                       policy,
                       lease,
                       root,
                       .userns_fd = -1,
                       .raw_fd = -1,
                       .lower_fds = lower_fds,
                       .other_fds = other_fds};
    bool is_mounted = lz_fd_raise_limit(NULL, error) && build_apart(&builder, error);
    lz_fd_clear(&builder.userns_fd);
    lz_fd_clear(&builder.raw_fd);
    return is_mounted || lz_wrap(error, "root");
}
