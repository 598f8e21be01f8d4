#include "base/text.h"
#include "cgroup/files.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>

enum { BATCH = 256 };

static bool collect(int parent_fd, const char *name, void *pids, GError **error) {
    g_autofree char *path = g_build_filename(name, "cgroup.procs", NULL);
    g_autofree char *text = lz_file_read(parent_fd, path, NULL, error);
    if (!text)
        return lz_forgive(error, EOPNOTSUPP); /* A threaded cgroup, whose processes are listed further up. */
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        uint64_t pid = 0;
        if (lz_text_unsigned(line, INT32_MAX, &pid) && pid > 0) /* 0 is one that our pid namespace does not show. */
            g_array_append_vals(pids, &(pid_t){(pid_t) pid}, 1);
    }
    return true;
}

static int compare_pids(const void *a, const void *b) {
    return *(const pid_t *) a - *(const pid_t *) b;
}

GArray *lz_cgroup_pids(const LzCgroup *cgroup, GError **error) {
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    if (cgroup->dirs.count > 0 && !lz_cgroup_walk(cgroup->dirs.items->path, collect, pids, error))
        return NULL;
    g_array_sort(pids, compare_pids);
    return g_steal_pointer(&pids);
}

/* A pid may pass to a stranger once it has been read. So open it, and then see that it is still listed. */
static bool signal_batch(const LzCgroup *cgroup, const pid_t *pids, size_t count, int signal, GError **error) {
    int pidfds[BATCH];
    int failure = 0;
    for (size_t i = 0; i < count; i++)
        if ((pidfds[i] = pidfd_open(pids[i], 0)) < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
            failure = errno;
    g_autoptr(GArray) members = lz_cgroup_pids(cgroup, error);
    for (size_t i = 0; i < count; i++) {
        if (members && pidfds[i] >= 0 && g_array_binary_search(members, &pids[i], compare_pids, NULL)
            && pidfd_send_signal(pidfds[i], signal, NULL, 0) < 0 && errno != ESRCH)
            failure = errno;
        lz_fd_clear(&pidfds[i]);
    }
    return members && (!failure || lz_fail(error, failure, "signal the container's processes"));
}

static bool signal_each(const LzCgroup *cgroup, int signal, GError **error) {
    g_autoptr(GArray) pids = lz_cgroup_pids(cgroup, error);
    for (size_t i = 0; pids && i < pids->len; i += BATCH)
        if (!signal_batch(cgroup, &g_array_index(pids, pid_t, i), MIN(BATCH, pids->len - i), signal, error))
            return false;
    return pids != NULL;
}

bool lz_cgroup_signal(const LzCgroup *cgroup, int signal, GError **error) {
    const LzCgroupDir *v2 = lz_cgroup_find(cgroup, "");
    if (signal != SIGKILL)
        return signal_each(cgroup, signal, error);
    if (cgroup->v2 && v2 && lz_cgroup_write(v2, "cgroup.kill", "1", NULL)) /* Since Linux 5.14. */
        return lz_cgroup_thaw_all(cgroup, error);
    lz_cgroup_ask_freezer(cgroup, true, NULL); /* So that they cannot fork faster than we kill. */
    bool sent = signal_each(cgroup, signal, error);
    g_autoptr(GError) ignored = NULL;
    return lz_cgroup_thaw_all(cgroup, sent ? error : &ignored) && sent;
}
