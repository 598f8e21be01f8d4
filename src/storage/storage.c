#include "storage/storage.h"
#include "events/store.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define MIB (INT64_C(1) << 20)

bool lz_storage_open(const char *data, int *out_fd, GError **error) {
    static const char *const directories[] = {LZ_LAYERS, LZ_IMAGES, LZ_SNAPSHOTS, LZ_DISKS, LZ_MOUNT_POINT};
    lz_autofd int fd = -1;
    if (!lz_store_open(data, &fd, error))
        return false;
    /* A layer may hold any set-id program, so nobody else may enter. */
    for (size_t i = 0; i < G_N_ELEMENTS(directories); i++)
        if (mkdirat(fd, directories[i], 0700) < 0 && errno != EEXIST)
            return lz_fail(error, errno, "make '%s/%s'", data, directories[i]);
    *out_fd = g_steal_fd(&fd);
    return true;
}

static int open_directory(int data_fd, const char *name) {
    return openat(data_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool lz_storage_lock(int data_fd, int *out_fd, GError **error) {
    lz_autofd int fd = open_directory(data_fd, LZ_LAYERS);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return lz_fail(error, errno, "lock the layers");
    *out_fd = g_steal_fd(&fd);
    return true;
}

bool lz_storage_sync(int data_fd, GError **error) {
    lz_autofd int fd = open_directory(data_fd, LZ_LAYERS);
    return (fd >= 0 && syncfs(fd) == 0) || lz_fail(error, errno, "write the layers to disk");
}

bool lz_storage_sync_directory(int data_fd, const char *name, GError **error) {
    lz_autofd int fd = open_directory(data_fd, name);
    return (fd >= 0 && fsync(fd) == 0) || lz_fail(error, errno, "write '%s' to disk", name);
}

/* A twentieth is kept, from 32 MiB up to 1 GiB. */
int64_t lz_storage_room(int data_fd) {
    struct statvfs fs;
    if (fstatvfs(data_fd, &fs) < 0)
        return 0;
    int64_t kept = CLAMP((int64_t) (fs.f_blocks * fs.f_frsize / 20), 32 * MIB, 1024 * MIB);
    bool lacks_inodes = fs.f_files && fs.f_favail < MIN(fs.f_files / 20, 16384);
    return lacks_inodes ? 0 : MAX((int64_t) (fs.f_bavail * fs.f_frsize) - kept, 0);
}

/* Others write too, so the room is looked at again after each megabyte. */
bool lz_allowance_take(LzAllowance *allowance, int64_t bytes, GError **error) {
    allowance->used += bytes;
    if (allowance->used > allowance->most)
        return lz_fail(error, EDQUOT, "write %" PRId64 " MiB", allowance->used / MIB);
    if (allowance->used <= allowance->checked_until)
        return true;
    allowance->checked_until = allowance->used + MIB;
    return lz_storage_room(allowance->data_fd) > bytes || lz_fail(error, ENOSPC, "find room in the data directory");
}
