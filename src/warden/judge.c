/* Why the run ended. */
#include "warden/private.h"

#include <signal.h>
#include <sys/wait.h>

/* The kernel does not say whom it killed for memory. One who died this soon afterwards is taken to be the one. */
#define OOM_ECHO (2 * G_TIME_SPAN_SECOND)

static bool was_killed(int status) {
    return status < 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static LzReason find_reason(const LzWatch *watch, const LzEnding *ending) {
    int status = ending ? ending->status : -1;
    bool follows_oom = watch->last_oom && watch->ended - watch->last_oom < OOM_ECHO;
    if (watch->cause == LZ_REASON_ESCAPE || (watch->cause && was_killed(status)))
        return watch->cause;
    if (ending && ending->reason)
        return ending->reason;
    if (!watch->started)
        return LZ_REASON_CANCELLED;
    /* A shell whose child was killed exits with 137. In gVisor a process that has been killed may first see a call
     * fail. */
    if (follows_oom
        && (was_killed(status) || status == W_EXITCODE(128 + SIGKILL, 0)
            || (status && watch->policy->tier == LZ_TIER_GVISOR)))
        return LZ_REASON_OOM;
    return status >= 0 && WIFSIGNALED(status) ? LZ_REASON_SIGNALED : LZ_REASON_EXITED;
}

static const char *name_time_limit(const LzEnding *ending) {
    LzEndKind kind = ending ? ending->kind : LZ_END_ALL;
    return kind == LZ_END_IDLE ? "idle" : kind == LZ_END_LIFETIME ? "lifetime" : "timeout";
}

static void set_hint(LzWatch *watch, const LzEnding *ending) {
    const char *const limit_of[LZ_REASON_SETUP_FAILED + 1] = {
        [LZ_REASON_TIMEOUT] = name_time_limit(ending), [LZ_REASON_OOM] = "memory", [LZ_REASON_OUTPUT] = "output"};
    LzVerdict *verdict = &watch->verdict;
    if (ending && *ending->hint && verdict->reason != watch->cause)
        verdict->hint = lz_arena_keep(watch->arena, g_strndup(ending->hint, sizeof ending->hint));
    else if (verdict->reason == LZ_REASON_LOST)
        verdict->hint = LZ_SUPERVISOR_LOST;
    else
        lz_watch_update_hint(watch, limit_of[verdict->reason], ending && ending->lost_engine);
}

void lz_watch_judge(LzWatch *watch, const LzEnding *ending) {
    LzVerdict *verdict = &watch->verdict;
    int status = ending ? ending->status : -1;
    if (ending && ending->hit_memory) {
        watch->last_oom = watch->ended;
        lz_watch_hit(watch, "memory");
    }
    if (ending && ending->hit_pids)
        lz_watch_hit(watch, "pids");
    LzReason reason = find_reason(watch, ending);
    if (reason == LZ_REASON_TIMEOUT)
        lz_watch_hit(watch, name_time_limit(ending));
    if (ending && ending->truncated)
        lz_watch_hit(watch, "output");
    if (reason == LZ_REASON_SETUP_FAILED && !watch->started) /* An engine that did not start has enforced nothing. */
        verdict->enforced.count = 0;
    verdict->reason = reason;
    verdict->truncated = ending && ending->truncated;
    verdict->exit_code = status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    verdict->signal = status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : -1;
    set_hint(watch, ending);
}
