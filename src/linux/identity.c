#include "linux/identity.h"
#include "base/file.h"
#include "base/process.h"
#include "linux/proc_stat.h"

#include <sys/pidfd.h>

enum { PF_EXITING = 4 };

static bool read_stat(pid_t pid, LzStatField field, uint64_t *out, GError **error) {
    g_autofree char *process = g_strdup_printf("%d", pid);
    LzProcStat stat;
    if (!lz_proc_stat_read(process, &stat, error))
        return false;
    *out = stat.fields[field];
    return true;
}

bool lz_identity_of(LzArena *arena, pid_t pid, LzIdentity *out, GError **error) {
    char *boot_id = lz_arena_keep(arena, lz_file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", NULL, error));
    if (!boot_id)
        return false;
    *out = (LzIdentity){.pid = pid, .boot_id = g_strchomp(boot_id)};
    return read_stat(pid, LZ_STAT_START_TIME, &out->start_time, error);
}

bool lz_identity_is_exiting(const LzIdentity *identity) {
    uint64_t flags = 0;
    return !read_stat(identity->pid, LZ_STAT_FLAGS, &flags, NULL) || flags & PF_EXITING;
}

bool lz_identity_open(const LzIdentity *identity, int *out_pidfd, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autoptr(GError) failure = NULL;
    LzIdentity now = {0};
    *out_pidfd = -1;
    /* Opened first and checked afterwards, the fd cannot be a later process than the one checked. */
    lz_autofd int pidfd = pidfd_open(identity->pid, 0);
    if (pidfd < 0) /* The last two mean that the number now belongs to a thread. */
        return errno == ESRCH || errno == EINVAL || errno == ENOENT
            || lz_fail(error, errno, "open process %d", identity->pid);
    bool known = lz_identity_of(arena, identity->pid, &now, &failure);
    if (lz_process_await(pidfd, 0))
        return true;
    if (!known)
        return lz_fail(error, 0, "%s", failure->message);
    if (now.start_time == identity->start_time && g_strcmp0(now.boot_id, identity->boot_id) == 0)
        *out_pidfd = g_steal_fd(&pidfd);
    return true;
}
