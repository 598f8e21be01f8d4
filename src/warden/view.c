#include "warden/view.h"
#include "base/file.h"
#include "linux/attributes.h"

#include <string.h>
#include <time.h>

const char *const lz_view_paths[LZ_VIEW_FILES] = {
    [LZ_VIEW_MEMINFO] = "/proc/meminfo",
    [LZ_VIEW_STAT] = "/proc/stat",
    [LZ_VIEW_CPUINFO] = "/proc/cpuinfo",
    [LZ_VIEW_ONLINE] = "/sys/devices/system/cpu/online",
};

/* In place, since the sandbox has the file itself mounted. Frees text. */
static bool rewrite(const LzView *view, LzViewFile file, char *text, GError **error) {
    g_autofree G_GNUC_UNUSED char *owned = text;
    ssize_t size = (ssize_t) strlen(text);
    return (pwrite(view->fds[file], text, (size_t) size, 0) == size && ftruncate(view->fds[file], size) == 0)
        || lz_fail(error, errno, "write the sandbox's '%s'", lz_view_paths[file]);
}

static bool write_usage(LzView *view, GError **error) {
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    int64_t uptime_us = uptime.tv_sec * G_USEC_PER_SEC + uptime.tv_nsec / 1000;
    /* A sandbox may briefly use more CPUs than it is shown, and readers expect no counter to fall. */
    view->idle_ticks = MAX(view->idle_ticks, uptime_us * sysconf(_SC_CLK_TCK) / G_USEC_PER_SEC - view->busy_ticks);
    return rewrite(view, LZ_VIEW_MEMINFO, lz_view_format_meminfo(view), error)
        && rewrite(view, LZ_VIEW_STAT, lz_view_format_stat(view, (g_get_real_time() - uptime_us) / G_USEC_PER_SEC),
                   error);
}

cpu_set_t lz_view_choose_cpus(const LzView *view, const cpu_set_t *allowed) {
    unsigned total = (unsigned) CPU_COUNT(allowed), rank = 0;
    unsigned first = total ? view->turn * view->cpu_count % total : 0;
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    for (unsigned cpu = 0; rank < total; cpu++)
        if (CPU_ISSET(cpu, allowed) && (rank++ + total - first) % total < view->cpu_count)
            CPU_SET(cpu, &chosen);
    return chosen;
}

bool lz_view_set_limits(LzView *view, const LzLimits *limits, GError **error) {
    cpu_set_t allowed;
    struct sysinfo machine;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0 || sysinfo(&machine) < 0)
        return lz_fail(error, errno, "find the machine's CPUs and memory");
    unsigned cpu_count = (unsigned) MIN((limits->millicpus + 999) / 1000, CPU_COUNT(&allowed));
    int64_t memory_limit = MIN(limits->memory, (int64_t) machine.totalram * machine.mem_unit);
    if (cpu_count == view->cpu_count && memory_limit == view->memory_limit)
        return true;
    view->cpu_count = cpu_count;
    view->cpus = lz_view_choose_cpus(view, &allowed);
    view->memory_limit = memory_limit;
    g_autofree char *cpuinfo = lz_file_read(AT_FDCWD, lz_view_paths[LZ_VIEW_CPUINFO], NULL, error);
    return cpuinfo && rewrite(view, LZ_VIEW_CPUINFO, lz_view_format_cpuinfo(view, cpuinfo), error)
        && rewrite(view, LZ_VIEW_ONLINE, lz_view_format_online(view), error) && write_usage(view, error);
}

bool lz_view_open(LzView *view, int dir_fd, unsigned turn, const LzLimits *limits, GError **error) {
    *view = (LzView){.fds = {-1, -1, -1, -1}, .turn = turn};
    for (LzViewFile file = 0; file < LZ_VIEW_FILES; file++) {
        const char *name = strrchr(lz_view_paths[file], '/') + 1;
        view->fds[file] = openat(dir_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644); /* Process 1 may be first. */
        if (view->fds[file] < 0)
            return lz_fail(error, errno, "make the sandbox's '%s'", lz_view_paths[file]);
    }
    /* Like the sandbox, we may run on every CPU of the cgroup, whatever the caller was pinned to. */
    return lz_attributes_set_affinity(NULL, error) && lz_view_set_limits(view, limits, error);
}

bool lz_view_update_usage(LzView *view, const LzCgroup *cgroup, GError **error) {
    int64_t ticks = lz_cgroup_cpu_time(cgroup) * sysconf(_SC_CLK_TCK) / G_USEC_PER_SEC;
    view->busy_ticks = MAX(view->busy_ticks, ticks / view->cpu_count);
    view->memory = lz_cgroup_memory_use(cgroup);
    return write_usage(view, error);
}

void lz_view_adjust_sysinfo(const LzView *view, struct sysinfo *info) {
    info->mem_unit = 1;
    info->totalram = (unsigned long) view->memory_limit;
    info->freeram = (unsigned long) MAX(view->memory_limit - view->memory.total, 0);
    info->sharedram = (unsigned long) view->memory.shared;
    info->bufferram = info->totalswap = info->freeswap = info->totalhigh = info->freehigh = 0;
}
