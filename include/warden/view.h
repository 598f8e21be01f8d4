/* What a sandbox sees of the machine: its own share of the CPUs and the memory, so that a pool of workers fits it.
 *
 * Nothing is pinned. The kernel spreads busy sandboxes over all cores, and only the answers to two calls and four files
 * say that there are fewer. */
#pragma once

#include "cgroup/cgroup.h"
#include "policy/policy.h"

#include <sched.h>
#include <sys/sysinfo.h>

typedef enum { LZ_VIEW_MEMINFO, LZ_VIEW_STAT, LZ_VIEW_CPUINFO, LZ_VIEW_ONLINE, LZ_VIEW_FILES } LzViewFile;

/* Where a sandbox has them. Each is bound from the file of the same last name in the container's directory. */
extern const char *const lz_view_paths[LZ_VIEW_FILES];

typedef struct {
    int fds[LZ_VIEW_FILES];
    unsigned turn;      /* Sandboxes take turns at which CPUs they are shown, for programs that pin themselves. */
    unsigned cpu_count; /* 0 until there is a view. */
    cpu_set_t cpus;
    int64_t memory_limit;
    LzMemoryUse memory;
    int64_t busy_ticks, idle_ticks; /* Of each CPU. */
} LzView;

/* view.c */
bool lz_view_open(LzView *view, int dir_fd, unsigned turn, const LzLimits *limits, GError **error);

/* Does nothing if they are the ones shown. */
bool lz_view_set_limits(LzView *view, const LzLimits *limits, GError **error);
bool lz_view_update_usage(LzView *view, const LzCgroup *cgroup, GError **error);

/* Those of allowed that the sandbox is shown. */
cpu_set_t lz_view_choose_cpus(const LzView *view, const cpu_set_t *allowed);
void lz_view_adjust_sysinfo(const LzView *view, struct sysinfo *info);

/* view_format.c. The text of each file, to be freed. These make no system call. */
char *lz_view_format_meminfo(const LzView *view);
char *lz_view_format_stat(const LzView *view, int64_t boot_time);
char *lz_view_format_cpuinfo(const LzView *view, const char *of_machine);
char *lz_view_format_online(const LzView *view);
