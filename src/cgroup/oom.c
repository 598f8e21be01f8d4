#include "cgroup/files.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>

static const char *counter_file(const LzCgroup *cgroup) {
    return cgroup->v2 ? "memory.events" : "memory.oom_control";
}

uint64_t lz_cgroup_oom_kills(const LzCgroup *cgroup) {
    uint64_t kills = 0;
    return lz_cgroup_read_number(lz_cgroup_find(cgroup, "memory"), counter_file(cgroup), "oom_kill", &kills) ? kills
                                                                                                             : 0;
}

bool lz_cgroup_watch_oom(const LzCgroup *cgroup, LzOomWatch *out, GError **error) {
    const LzCgroupDir *dir = lz_cgroup_find(cgroup, "memory");
    g_autofree char *path = dir ? g_build_filename(dir->path, counter_file(cgroup), NULL) : NULL;
    lz_autofd int file_fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    *out = (LzOomWatch){.fd = -1, .kills = lz_cgroup_oom_kills(cgroup)};
    if (file_fd < 0)
        return !path || errno == ENOENT || lz_fail(error, errno, "open '%s'", path);

    lz_autofd int fd = cgroup->v2 ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (fd < 0 || (cgroup->v2 && inotify_add_watch(fd, path, IN_MODIFY) < 0))
        return lz_fail(error, errno, "watch '%s'", path);
    g_autofree char *request = g_strdup_printf("%d %d", fd, file_fd);
    if (!cgroup->v2 && !lz_cgroup_write(dir, "cgroup.event_control", request, error))
        return false;
    out->fd = g_steal_fd(&fd);
    return true;
}

bool lz_cgroup_take_oom(const LzCgroup *cgroup, LzOomWatch *watch) {
    char news[1024];
    bool woken = read(watch->fd, news, sizeof news) > 0;
    uint64_t kills = 0;
    if (!lz_cgroup_read_number(lz_cgroup_find(cgroup, "memory"), counter_file(cgroup), "oom_kill", &kills))
        return false; /* The cgroup was removed, which v1 also announces. */
    /* v1 announces before it counts. v2 announces every change of the file, and does so late. */
    bool happened = cgroup->v2 ? kills > watch->kills : woken;
    watch->kills = kills;
    return happened;
}

/* containerd begins to watch only once start has returned, and reads only on news, so it misses a kill that came
 * sooner. To touch the file is news. If it knew already, nobody reads, and we wait the full time. */
void lz_cgroup_repeat_oom(const LzCgroup *cgroup) {
    enum { READER_MS = 1000 };
    if (!cgroup->v2 || lz_cgroup_oom_kills(cgroup) == 0)
        return;
    g_autofree char *path = g_build_filename(cgroup->dirs.items->path, counter_file(cgroup), NULL);
    lz_autofd int fd = inotify_init1(IN_CLOEXEC);
    struct timespec only_modified[] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
    if (fd >= 0 && inotify_add_watch(fd, path, IN_CLOSE_NOWRITE) >= 0
        && utimensat(AT_FDCWD, path, only_modified, 0) == 0)
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, READER_MS);
}
