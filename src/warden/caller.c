#include "warden/caller.h"
#include "base/fd.h"

#include <sys/ioctl.h>

static int open_in_proc(const LzCaller *caller, const char *name, int flags) {
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%u/%s", caller->call.pid, name);
    lz_autofd int fd = open(path, flags | O_CLOEXEC);
    /* If the call still waits afterwards, the number has not passed to another process. */
    if (fd < 0 || ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->call.id) < 0)
        return -1;
    return g_steal_fd(&fd);
}

int lz_caller_open(const LzCaller *caller) {
    return open_in_proc(caller, "", O_RDONLY | O_DIRECTORY);
}

bool lz_caller_read(const LzCaller *caller, uint64_t address, void *out, size_t size) {
    lz_autofd int fd = open_in_proc(caller, "mem", O_RDONLY);
    return pread(fd, out, size, (off_t) address) == (ssize_t) size;
}

bool lz_caller_write(const LzCaller *caller, uint64_t address, const void *data, size_t size) {
    lz_autofd int fd = open_in_proc(caller, "mem", O_WRONLY);
    return pwrite(fd, data, size, (off_t) address) == (ssize_t) size;
}
