#include "warden/private.h"

#include <signal.h>
#include <sys/pidfd.h>

void lz_watch_on_escape(LzWatch *watch, void (*kill_workload)(void *data), void *data) {
    watch->kill_workload = kill_workload;
    watch->kill_data = data;
}

bool lz_watch_is_frozen(const LzWatch *watch) {
    return watch->has_frozen && lz_cgroup_is_frozen(&watch->container->state.cgroup);
}

static void give_cause(LzRun *run, LzReason cause) {
    if (!run->cause && run->state < LZ_RUN_STOPPED)
        run->cause = cause;
}

void lz_watch_kill(LzWatch *watch, LzReason cause) {
    g_autoptr(GError) failure = NULL;
    give_cause(watch->own, cause);
    for (guint i = 0; i < watch->commands->len; i++)
        give_cause(lz_run_at(watch->commands, i), cause);
    if (watch->kill_workload)
        return watch->kill_workload(watch->kill_data);
    /* Every process at once: the others would run on until the first had died. */
    lz_cgroup_signal(&watch->container->state.cgroup, SIGKILL, &failure);
    pidfd_send_signal(watch->container->pidfd, SIGKILL, NULL, 0);
}

static bool freeze(const LzWatch *watch) {
    const LzState *state = &watch->container->state;
    if (watch->groups)
        return lz_groups_freeze(watch->groups, state->init.pid);
    return lz_cgroup_ask_freezer(&state->cgroup, true, NULL);
}

/* It acts first, since to count may wait for a lock. For a pod, its other containers act. */
void lz_watch_escape(LzWatch *watch, LzGroup *group, const char *kind, const char *name) {
    bool acts =
        watch->policy->on_escape != LZ_REPORT && (watch->terms->role != LZ_FOR_PAUSE || !g_str_equal(kind, "metadata"));
    if (acts && watch->policy->on_escape == LZ_FREEZE && !watch->own->cause)
        watch->has_frozen = freeze(watch);
    if (acts && !watch->has_frozen)
        lz_watch_kill(watch, LZ_REASON_ESCAPE);
    lz_watch_count(watch, group, &(LzAttempt){LZ_CALL_ESCAPE, kind, name, NULL});
}
