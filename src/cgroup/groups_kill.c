/* v1's freezer is the whole container's, so there a group is kept from growing by a limit of no processes. Neither
 * version tells cheaply when the last one has died, so we look, ever less often. */
#include "cgroup/groups_private.h"

#include <signal.h>

enum { LONGEST_PAUSE_MS = 64 };

static void bar_forks(LzGroup *group) {
    const LzCgroupDir *dir = group->members.dirs.items;
    g_autofree char *limit = lz_cgroup_read(dir, "pids.max");
    lz_group_usage(group);
    if (limit && lz_cgroup_write(dir, "pids.max", "0", NULL))
        group->pids_limit = g_intern_string(limit);
}

static bool allow_forks(LzGroup *group) {
    if (!group->pids_limit)
        return true;
    if (!lz_cgroup_write(group->members.dirs.items, "pids.max", group->pids_limit, NULL))
        return false;
    group->forks_we_barred = lz_group_read(group, LZ_COUNT_REFUSED_FORKS) - group->usage.refused_forks;
    group->pids_limit = NULL;
    return true;
}

/* What fails is tried again with the next round. */
static void send_to_all(LzGroup *group, int signal) {
    g_autoptr(GError) failure = NULL;
    lz_cgroup_signal(&group->members, signal, &failure);
}

static void send_signals(LzGroup *group) {
    if (!group->cgroup.v2 && !group->pids_limit) {
        bar_forks(group);
        send_to_all(group, SIGSTOP); /* Or a shell might see its child die, and go on to its next line. */
    }
    send_to_all(group, SIGKILL);
}

static gboolean look_again(LzKill *kill, GSourceFunc look, void *data) {
    kill->pause_ms = CLAMP(kill->pause_ms * 2, 1, LONGEST_PAUSE_MS);
    kill->timer = g_timeout_add(kill->pause_ms, look, data);
    return G_SOURCE_REMOVE;
}

static gboolean finish(LzKill *kill) {
    LzKill finished = *kill;
    *kill = (LzKill){0};
    if (finished.done)
        finished.done(finished.data);
    return G_SOURCE_REMOVE;
}

static gboolean look_at_group(void *data) {
    LzGroup *group = data;
    if (!lz_group_is_empty(group))
        send_signals(group);
    else if (allow_forks(group))
        return finish(&group->kill);
    return look_again(&group->kill, look_at_group, group);
}

void lz_group_kill(LzGroup *group, LzGroupEmptied *done, void *data) {
    if (!lz_group_is_empty(group))
        send_signals(group);
    g_clear_handle_id(&group->kill.timer, g_source_remove);
    group->kill = (LzKill){g_timeout_add(0, look_at_group, group), 0, done, data};
}

/* Leaves the call of a kill that is under way as it is. Returns whether any is. */
static bool kill_each(LzGroups *groups) {
    bool is_under_way = false;
    for (guint i = 0; i < groups->list->len; i++) {
        LzGroup *group = g_ptr_array_index(groups->list, i);
        if (!group->kill.timer && !lz_group_is_empty(group))
            lz_group_kill(group, NULL, NULL);
        is_under_way |= group->kill.timer != 0;
    }
    return is_under_way;
}

static gboolean look_at_all(void *data) {
    LzGroups *groups = data;
    return kill_each(groups) ? look_again(&groups->kill, look_at_all, groups) : finish(&groups->kill);
}

void lz_groups_kill_all(LzGroups *groups, LzGroupEmptied *done, void *data) {
    g_autoptr(GError) failure = NULL;
    kill_each(groups);
    lz_cgroup_thaw(groups->cgroup, &failure);
    g_clear_handle_id(&groups->kill.timer, g_source_remove);
    groups->kill = (LzKill){g_timeout_add(0, look_at_all, groups), 0, done, data};
}
