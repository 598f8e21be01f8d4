#include "warden/offences.h"
#include "events/breaker.h"
#include "warden/watch.h"

void lz_watch_update_breaker(LzWatch *watch) {
    if (!watch->offences.uncounted)
        return;
    g_autoptr(LzArena) arena = lz_arena_new();
    LzBreakerRun run = lz_breaker_run_of(arena, &watch->verdict, watch->policy);
    if (lz_breakers_count(watch->data_fd, &run, watch->offences.uncounted))
        watch->offences.uncounted = NULL;
}

/* At once, since a pod may run on for long. If that fails, again at each look. */
void lz_watch_offend(LzWatch *watch, const char *offence) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzBreakerRun run = lz_breaker_run_of(arena, &watch->verdict, watch->policy);
    if (watch->offences.offended || !watch->started || !lz_breaker_minds(&run, offence))
        return;
    watch->offences.offended = true;
    watch->offences.uncounted = offence;
    lz_watch_update_breaker(watch);
}

void lz_watch_offend_by_limit(LzWatch *watch, const char *limit) {
    lz_watch_offend(watch, g_str_equal(limit, "memory") ? "oom" : g_str_equal(limit, "lifetime") ? "timeout" : limit);
}

/* It does not pass by being cut short, nor by choosing a policy that overlooks what it did. */
void lz_watch_end_trial(LzWatch *watch) {
    LzBreakerRun run = lz_breaker_run_of(watch->arena, &watch->verdict, watch->policy);
    bool passed = watch->started && !watch->offences.offended && watch->verdict.reason <= LZ_REASON_SIGNALED
        && !watch->verdict.escape_attempts.count;
    lz_breakers_end_trial(watch->data_fd, &run, passed);
}
