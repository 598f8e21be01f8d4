#include "linux/procfs.h"
#include "base/path.h"
#include "linux/mount_calls.h"
#include "oci/check.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

bool lz_procfs_open(int *out_fd, GError **error) {
    if (lz_mount_new("proc", "proc", (LzStrings){0}, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC, out_fd,
                     NULL))
        return true;
    /* An ordinary user gets the host's. Opening beneath it still refuses whatever is mounted over a file. */
    lz_autofd int fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statfs fs;
    if (fd < 0 || fstatfs(fd, &fs) < 0)
        return lz_fail(error, errno, "open '/proc'");
    if (fs.f_type != PROC_SUPER_MAGIC)
        return lz_fail(error, 0, "'/proc' is not a proc file system");
    *out_fd = g_steal_fd(&fd);
    return true;
}

bool lz_procfs_write(int proc_fd, const char *path, const char *text, GError **error) {
    lz_autofd int fd = lz_path_open_beneath(proc_fd, path, O_WRONLY);
    ssize_t written = fd < 0 ? -1 : write(fd, text, strlen(text));
    if (written != (ssize_t) strlen(text))
        return lz_fail(error, written < 0 ? errno : EINVAL, "write '%s' to '/proc/%s'", text, path);
    return true;
}

/* Their files belong to the host's root even in a user namespace, where the system calls do work. */
static bool set_sysctl(int proc_fd, const char *path, const char *value, GError **error) {
    if (g_str_equal(path, "sys/kernel/hostname"))
        return sethostname(value, strlen(value)) == 0 || lz_fail(error, errno, "set to '%s'", value);
    if (g_str_equal(path, "sys/kernel/domainname"))
        return setdomainname(value, strlen(value)) == 0 || lz_fail(error, errno, "set to '%s'", value);
    return lz_procfs_write(proc_fd, path, *value ? value : "\n", error);
}

bool lz_procfs_set_sysctls(int proc_fd, LzPairs sysctls, GError **error) {
    LZ_EACH (pair, sysctls) {
        g_autofree char *path = lz_sysctl_path(pair->key);
        if (!set_sysctl(proc_fd, path, pair->value, error))
            return lz_wrap(error, "linux.sysctl: '%s'", pair->key);
    }
    return true;
}
