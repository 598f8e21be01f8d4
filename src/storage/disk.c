#include "storage/disk.h"
#include "base/file.h"
#include "base/process.h"
#include "linux/mount_calls.h"
#include "storage/tree.h"

#include <inttypes.h>
#include <linux/loop.h>
#include <stdio.h>
#include <sys/ioctl.h>

/* From linux/fs.h, which does not go with the C library's headers. */
#define SET_FLAGS _IOW('f', 2, long)
enum { NO_COPY_ON_WRITE = 0x00800000 };

enum { BLOCK = 4096, MAX_TEMPLATES = 32 };

/* Named in full, since a newer mke2fs would add some that the kernel may lack. With no journal and no spare copies, an
 * empty one holds some 100 KiB. */
#define FEATURES                                                                                                       \
    "none,dir_index,dir_nlink,ext_attr,extent,extra_isize,filetype,flex_bg,huge_file,large_file,metadata_csum,"        \
    "sparse_super,sparse_super2"

static bool format(const LzStaging *staging, const char *name, int64_t bytes, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d/%s", getpid(), staging->fd, name);
    g_autofree char *blocks = g_strdup_printf("%" PRId64, bytes / BLOCK);
    LzStrings argv = LZ_STRINGS("mke2fs", "-qF", "-t", "ext4", "-b", "4096", "-I", "256", "-i", "8192", "-m", "0", "-O",
                                (FEATURES), "-E", "lazy_itable_init=1,nodiscard,num_backup_sb=0", path, blocks);
    return lz_process_run(&(LzProgram){.path = "/sbin/mke2fs", .argv = argv.items}, NULL, error)
        || lz_wrap(error, "mke2fs, of the package e2fsprogs");
}

/* Callers choose sizes, so the cache is bounded. */
static void evict_templates(int data_fd) {
    g_auto(GStrv) names = lz_file_list(data_fd, LZ_DISKS, DT_REG, NULL);
    for (char **name = names; name && *name && g_strv_length(names) >= MAX_TEMPLATES; name++) {
        g_autofree char *path = g_build_filename(LZ_DISKS, *name, NULL);
        unlinkat(data_fd, path, 0);
    }
}

/* An empty file system of each size is made once, and then copied. */
static bool open_template(int data_fd, int64_t bytes, int *out_fd, GError **error) {
    g_auto(LzStaging) staging = {0};
    g_autofree char *path = g_strdup_printf(LZ_DISKS "/1-%" PRId64, bytes);
    if ((*out_fd = openat(data_fd, path, O_RDONLY | O_CLOEXEC)) >= 0)
        return true;
    evict_templates(data_fd);
    if (!lz_staging_open(data_fd, &staging, error) || !format(&staging, "ext4", bytes, error))
        return false;
    *out_fd = openat(staging.fd, "ext4", O_RDONLY | O_CLOEXEC);
    return (*out_fd >= 0 && renameat(staging.fd, "ext4", data_fd, path) == 0)
        || lz_fail(error, errno, "make '%s'", path);
}

/* The kernel frees a disk only a moment after its sandbox has gone, and this one may have been admitted in its place.
 */
static void await_room(int data_fd, int64_t bytes) {
    for (int tries = 0; tries < 100 && lz_storage_room(data_fd) < bytes; tries++)
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
}

/* Where every write goes to a new place, as on btrfs, what was set aside would be good for only the first. */
static bool set_aside(int data_fd, int64_t bytes, int *out_fd, GError **error) {
    lz_autofd int lock_fd = -1;
    await_room(data_fd, bytes);
    if (!lz_storage_lock(data_fd, &lock_fd, error))
        return false;
    int64_t room = lz_storage_room(data_fd);
    if (room < bytes)
        return lz_fail(error, ENOSPC, "set %" PRId64 " MiB aside, where the data directory has %" PRId64 " to spare",
                       bytes >> 20, room >> 20);
    lz_autofd int fd = openat(data_fd, LZ_DISKS, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        ioctl(fd, SET_FLAGS, &(int){NO_COPY_ON_WRITE});
    if (fd < 0 || fallocate(fd, 0, 0, bytes) < 0)
        return lz_fail(error, errno, "set %" PRId64 " MiB aside in the data directory", bytes >> 20);
    *out_fd = g_steal_fd(&fd);
    return true;
}

/* Another may take a free device before we do. */
static bool attach(int devices_fd, int file_fd, int *out_fd, GError **error) {
    struct loop_config config = {(uint32_t) file_fd, BLOCK, .info.lo_flags = LO_FLAGS_AUTOCLEAR};
    lz_autofd int control_fd = openat(devices_fd, "loop-control", O_RDWR | O_CLOEXEC);
    for (int number = 0; control_fd >= 0 && (number = ioctl(control_fd, LOOP_CTL_GET_FREE)) >= 0;) {
        g_autofree char *name = g_strdup_printf("loop%d", number);
        lz_autofd int fd = openat(devices_fd, name, O_RDWR | O_CLOEXEC);
        if (fd >= 0 && ioctl(fd, LOOP_CONFIGURE, &config) == 0) {
            *out_fd = g_steal_fd(&fd);
            return true;
        }
        if (errno != EBUSY && errno != ENXIO)
            break;
    }
    return lz_fail(error, errno, "attach a loop device");
}

/* The devices are the kernel's own: our /dev may be a container's, in which new ones do not appear. Nothing on the disk
 * outlasts a crash, so it needs no barriers. */
static bool mount_file(int file_fd, int *out_mount_fd, GError **error) {
    lz_autofd int devices_fd = -1, device_fd = -1;
    if (!lz_mount_new("devtmpfs", NULL, (LzStrings){0}, 0, &devices_fd, error)
        || !attach(devices_fd, file_fd, &device_fd, error))
        return false;
    g_autofree char *device = g_strdup_printf("/proc/self/fd/%d", device_fd);
    return lz_mount_new("ext4", device,
                        LZ_STRINGS("nobarrier", "noinit_itable", "noauto_da_alloc", "errors=remount-ro"),
                        MOUNT_ATTR_NODEV, out_mount_fd, error);
}

bool lz_disk_make(int data_fd, int64_t bytes, int *out_mount_fd, GError **error) {
    lz_autofd int template_fd = -1, file_fd = -1;
    /* clang-format off */
    return (set_aside(data_fd, bytes, &file_fd, error)
            && open_template(data_fd, bytes, &template_fd, error)
            && lz_tree_copy_data(template_fd, file_fd, NULL, error)
            && mount_file(file_fd, out_mount_fd, error))
        || lz_wrap(error, "limits.disk");
    /* clang-format on */
}
