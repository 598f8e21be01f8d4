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

/* The page tables that our reads and writes need are charged to our cgroup, and a workload chooses the addresses. */
static bool has_room_for_page_tables(const LzContainer *sandbox) {
    enum { CALLS_BETWEEN_LOOKS = 256, MAX_USE = 16 << 20 };
    static unsigned calls;
    static bool is_short;
    if (++calls % CALLS_BETWEEN_LOOKS == 0) {
        g_autoptr(LzArena) arena = lz_arena_new();
        LzCgroup ours = lz_cgroup_beside(arena, &sandbox->state.cgroup);
        LzMemoryUse use = lz_cgroup_memory_use(&ours);
        is_short = use.total - use.cached > MAX_USE;
    }
    return !is_short;
}

void lz_caller_reach_memory(LzCaller *caller, const LzContainer *sandbox) {
    /* An ordinary user can open the files of its leased id only as the root of the sandbox's user namespace. */
    caller->has_memory =
        (geteuid() == 0 || setns(sandbox->pidfd, CLONE_NEWUSER) == 0) && has_room_for_page_tables(sandbox);
}

static int open_memory(const LzCaller *caller, int flags) {
    return caller->has_memory ? open_in_proc(caller, "mem", flags) : -1;
}

bool lz_caller_read(const LzCaller *caller, uint64_t address, void *out, size_t size) {
    lz_autofd int fd = open_memory(caller, O_RDONLY);
    return pread(fd, out, size, (off_t) address) == (ssize_t) size;
}

bool lz_caller_write(const LzCaller *caller, uint64_t address, const void *data, size_t size) {
    lz_autofd int fd = open_memory(caller, O_WRONLY);
    return pwrite(fd, data, size, (off_t) address) == (ssize_t) size;
}
