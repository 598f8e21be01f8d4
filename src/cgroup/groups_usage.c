#include "cgroup/groups_private.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *file;
    const char *key; /* With the newline before it, unless it is the file's first. */
    int64_t divisor;
} Source;

/* For v1 and for v2. */
static const Source sources[LZ_COUNTERS][2] = {
    [LZ_COUNT_CPU] = {{"cpuacct.usage", "", 1000}, {"cpu.stat", "usage_usec ", 1}},
    [LZ_COUNT_OOM_KILLS] = {{"memory.oom_control", "\noom_kill ", 1}, {"memory.events", "\noom_kill ", 1}},
    [LZ_COUNT_REFUSED_FORKS] = {{"pids.events", "max ", 1}, {"pids.events", "max ", 1}},
    [LZ_COUNT_TASKS] = {{"pids.current", "", 1}, {"pids.current", "", 1}},
};

static int open_counter(const LzGroup *group, const Source *source) {
    const LzCgroupDir *dir = lz_cgroup_dir_of(&group->cgroup, source->file);
    g_autofree char *path = dir ? g_build_filename(dir->path, source->file, NULL) : NULL;
    return path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

int64_t lz_group_read(LzGroup *group, LzCounter counter) {
    const Source *source = &sources[counter][group->cgroup.v2];
    char text[512];
    if (group->counter_fds[counter] < 0)
        group->counter_fds[counter] = open_counter(group, source);
    ssize_t size = pread(group->counter_fds[counter], text, sizeof text - 1, 0);
    text[MAX(size, 0)] = '\0';
    const char *line = strstr(text, source->key);
    return line ? strtoll(line + strlen(source->key), NULL, 10) / source->divisor : 0;
}

/* The count of tasks is quick to read, but includes the dead that have yet to be reaped. */
bool lz_group_is_empty(LzGroup *group) {
    if (lz_group_read(group, LZ_COUNT_TASKS) == 0 && group->counter_fds[LZ_COUNT_TASKS] >= 0)
        return true;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) pids = lz_cgroup_pids(&group->members, &error);
    return pids && pids->len == 0;
}

LzGroupUsage lz_group_usage(LzGroup *group) {
    if (group->state == LZ_GROUP_VACANT)
        return group->usage;
    group->usage.cpu_us = lz_group_read(group, LZ_COUNT_CPU);
    group->usage.oom_kills = lz_group_read(group, LZ_COUNT_OOM_KILLS);
    if (!group->pids_limit)
        group->usage.refused_forks = lz_group_read(group, LZ_COUNT_REFUSED_FORKS) - group->forks_we_barred;
    return group->usage;
}

/* A parent's CPU time includes its children's. So do its kills for memory, but only on v2, and there not if it was
 * mounted with memory_localevents. A refused fork is counted in either the group or the parent, and never in both. */
LzGroupUsage lz_groups_usage(LzGroups *groups, int64_t *out_unplaced_forks) {
    LzGroupUsage total = lz_group_usage(groups->whole);
    int64_t oom_kills = 0;
    *out_unplaced_forks = groups->cgroup->v2 ? total.refused_forks : 0;
    for (guint i = 0; groups->kind == LZ_GROUPS_MANY && i < groups->list->len; i++) {
        LzGroupUsage usage = lz_group_usage(g_ptr_array_index(groups->list, i));
        oom_kills += usage.oom_kills;
        total.refused_forks += usage.refused_forks;
    }
    total.oom_kills = groups->cgroup->v2 ? MAX(total.oom_kills, oom_kills) : total.oom_kills + oom_kills;
    return total;
}
