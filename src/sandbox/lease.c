/* A lease is a lock on files that are named after the host id, and name the container for as long as that may exist.
 * One is in the data directory and one in /run, so that two runs keep apart if they share either. */
#include "sandbox/lease.h"
#include "base/file.h"
#include "linux/account.h"
#include "linux/self.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

static bool evict_holder(int fd) {
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = lz_file_read_fd(fd, "lease", NULL, &failure);
    char *slash = path ? strrchr(path, '/') : NULL;
    if (slash)
        *slash = '\0';
    return path && (!slash || lz_runtime_remove(path, slash + 1, true, &failure));
}

char *lz_lease_directory(const char *data) {
    g_autofree char *path = g_build_filename(data, "leases", NULL);
    return g_canonicalize_filename(path, NULL);
}

/* The data directory's, and the one that all of a user's runs share. An ordinary user with no session lacks that. */
static LzStrings list_directories(LzArena *arena, const char *data) {
    const char *runtime = lz_self_runtime_directory(arena);
    LzStrings dirs = {0};
    lz_list_append(arena, dirs, lz_arena_keep(arena, lz_lease_directory(data)));
    if (runtime)
        lz_list_append(arena, dirs, lz_arena_printf(arena, "%s/lazaret-leases", runtime));
    return dirs;
}

static char *path_of(const char *dir, uint32_t uid) {
    return g_strdup_printf("%s/%u", dir, uid);
}

/* Whether its id is free now: nobody holds it, and what its last holder left is gone. If so, fd is locked. */
static bool reclaim(int fd) {
    return flock(fd, LOCK_EX | LOCK_NB) == 0 && evict_holder(fd) && ftruncate(fd, 0) == 0;
}

/* False if there is no such lease. */
static bool sweep_one(int dir_fd, const char *path) {
    lz_autofd int fd = openat(dir_fd, path, O_RDWR | O_CLOEXEC);
    struct stat st;
    if (fd >= 0 && fstat(fd, &st) == 0 && st.st_size > 0)
        reclaim(fd);
    return fd >= 0;
}

/* Leases are taken in order, so those of other killed runs lie just ahead. */
static void sweep_ahead(const char *dir, const LzIdPool *pool, uint32_t taken) {
    enum { REACH = 64 };
    for (uint64_t slot = taken + UINT64_C(1); slot <= taken + (uint64_t) REACH; slot++) {
        g_autofree char *path = path_of(dir, pool->first_uid + (uint32_t) (slot % pool->count));
        if (!sweep_one(AT_FDCWD, path))
            return;
    }
}

void lz_lease_sweep(const char *data) {
    g_autofree char *dir = lz_lease_directory(data);
    lz_autofd int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_auto(GStrv) names = lz_file_list(dir_fd, ".", DT_REG, NULL);
    for (char **name = names; name && *name; name++)
        sweep_one(dir_fd, *name);
}

/* If the id is in use, the error's code is EBUSY. */
static bool lock_file(const char *dir, uint32_t uid, const char *holder, int *out_fd, GError **error) {
    g_autofree char *path = path_of(dir, uid);
    lz_autofd int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && !reclaim(fd))
        return lz_fail(error, EBUSY, "lock '%s'", path);
    if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0 || !lz_fd_write_all(fd, holder, strlen(holder)))
        return lz_fail(error, errno, "write '%s'", path);
    *out_fd = g_steal_fd(&fd);
    return true;
}

static bool lock_id(LzStrings dirs, uint32_t uid, const char *holder, LzLease *lease, GError **error) {
    LZ_EACH (dir, dirs) {
        if (!lock_file(*dir, uid, holder, &lease->fds[lease->file_count], error))
            return false;
        lease->file_count++;
    }
    return true;
}

static void unlock_down_to(LzLease *lease, size_t count) {
    while (lease->file_count > count) {
        lz_autofd int fd = lease->fds[--lease->file_count];
        /* A name that stays costs the next holder only a look for a container that is gone. */
        G_GNUC_UNUSED int result = ftruncate(fd, 0);
    }
}

static bool lock_files(LzStrings dirs, const char *holder, LzLease *lease, GError **error) {
    if (lock_id(dirs, lease->uid, holder, lease, error)
        && (!lease->init_uid || lock_id(dirs, lease->init_uid, holder, lease, error)))
        return true;
    lz_lease_return(lease);
    return false;
}

/* With thousands of sandboxes, to try each id in turn would take longer than the rest of a start. So beyond the first
 * few, the steps may grow. If none is free, the error's code is EBUSY. */
static bool take_from(LzStrings dirs, const LzIdPool *pool, const char *holder, bool may_skip, LzLease *out,
                      GError **error) {
    enum { IN_ORDER = 16 };
    bool in_pairs = geteuid() == 0;
    for (uint32_t i = 0; i < (in_pairs ? pool->count / 2 : pool->count); i++) {
        /* From the middle, since the users of rootless podman's containers are at both ends of the same range. */
        uint32_t slot = (uint32_t) ((pool->count / 2 + (uint64_t) i) % pool->count);
        *out = (LzLease){.uid = pool->first_uid + slot, .gid = pool->first_gid + slot};
        if (in_pairs)
            out->init_uid = pool->first_uid + pool->count / 2 - 1 - i;
        if (lock_files(dirs, holder, out, error)) {
            sweep_ahead(*dirs.items, pool, slot);
            return true;
        }
        if (!lz_forgive(error, EBUSY))
            return false;
        if (may_skip && i >= IN_ORDER)
            i += (uint32_t) g_get_monotonic_time() % (i / 2);
    }
    return lz_fail(error, EBUSY, "take a host id");
}

static char *name_holder(const char *root, const char *id) {
    g_autofree char *relative = id ? g_build_filename(root, id, NULL) : NULL;
    return id ? g_canonicalize_filename(relative, NULL) : g_strdup("");
}

bool lz_lease_take(const char *data, const char *root, const char *id, LzLease *out, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzStrings dirs = list_directories(arena, data);
    g_autofree char *holder = name_holder(root, id);
    LzIdPool pool = {0};
    if (!lz_lease_find_pool(&pool, error))
        return false;
    LZ_EACH (dir, dirs)
        if (g_mkdir_with_parents(*dir, 0700) < 0)
            return lz_fail(error, errno, "make '%s'", *dir);
    if (take_from(dirs, &pool, holder, true, out, error)
        || (lz_forgive(error, EBUSY) && take_from(dirs, &pool, holder, false, out, error)))
        return true;
    if (lz_forgive(error, EBUSY))
        lz_error_set(error, 0, "all %u host ids from %u up are in use", pool.count, pool.first_uid);
    return false;
}

/* A range is leased under its first uid. The search starts where the single ids say that the free ones begin. */
bool lz_lease_add_range(const char *data, const char *root, const char *id, LzLease *lease, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzStrings dirs = list_directories(arena, data);
    g_autofree char *holder = name_holder(root, id);
    LzIdPool pool = {0};
    if (!lz_lease_find_ranges(&pool, error))
        return false;
    size_t held_before = lease->file_count;
    uint32_t count = pool.count / LZ_ACCOUNT_IDS, start = (lease->uid - lease->init_uid) / 2;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = (start + i) % count * LZ_ACCOUNT_IDS;
        if (lock_id(dirs, pool.first_uid + offset, holder, lease, error)) {
            lease->first_uid = pool.first_uid + offset;
            lease->first_gid = pool.first_gid + offset;
            return true;
        }
        unlock_down_to(lease, held_before);
        if (!lz_forgive(error, EBUSY))
            return false;
    }
    return lz_fail(error, 0, "all %u ranges of host ids from %u up are in use", count, pool.first_uid);
}

void lz_lease_return(LzLease *lease) {
    unlock_down_to(lease, 0);
}

uint32_t lz_lease_host_uid(const LzLease *lease, uint32_t uid) {
    return lease->first_uid ? lease->first_uid + uid : lease->uid;
}

uint32_t lz_lease_host_gid(const LzLease *lease, uint32_t gid) {
    return lease->first_gid ? lease->first_gid + gid : lease->gid;
}
