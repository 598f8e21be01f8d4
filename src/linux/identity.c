#include "linux/identity.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <string.h>
#include <sys/pidfd.h>

bool lz_identity_of(LzArena *arena, pid_t pid, LzIdentity *out, GError **error) {
    enum { START_TIME = 20 }; /* Counted from the end of the name, which may hold anything. */
    const char *path = lz_arena_printf(arena, "/proc/%d/stat", pid);
    g_autofree char *text = lz_file_read(AT_FDCWD, path, NULL, error);
    char *boot_id = text ? lz_file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", NULL, error) : NULL;
    if (!boot_id)
        return false;
    *out = (LzIdentity){.pid = pid, .boot_id = lz_arena_keep(arena, g_strchomp(boot_id))};
    char *rest = strrchr(text, ')');
    for (int i = 0; i < START_TIME; i++)
        strsep(&rest, " ");
    return (rest && lz_text_unsigned(strsep(&rest, " "), UINT64_MAX, &out->start_time))
        || lz_fail(error, 0, "'%s' has no start time", path);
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
