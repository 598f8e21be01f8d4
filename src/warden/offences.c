#include "warden/offences.h"
#include "events/breaker.h"
#include "warden/private.h"

static LzBreakerRun run_of(LzArena *arena, LzWatch *watch) {
    LzBreakerRun run = lz_breaker_run_of(arena, &watch->verdict, watch->policy);
    if (watch->started && !watch->offences.started)
        watch->offences.started = g_get_real_time() - (g_get_monotonic_time() - watch->started);
    run.started = watch->offences.started;
    return run;
}

/* A sandbox's run is noted when it is admitted, but a pod's containers are not admitted one by one. */
void lz_watch_tell_start(LzWatch *watch) {
    if (!watch->started || watch->offences.started)
        return;
    g_autoptr(LzArena) arena = lz_arena_new();
    LzBreakerRun run = run_of(arena, watch);
    if (run.is_pod && !watch->verdict.is_pause)
        lz_breakers_note_start(watch->data_fd, &run);
}

void lz_watch_tell_offence(LzWatch *watch) {
    if (!watch->offences.uncounted)
        return;
    lz_watch_tell_start(watch);
    g_autoptr(LzArena) arena = lz_arena_new();
    LzBreakerRun run = run_of(arena, watch);
    if (lz_breakers_count(watch->data_fd, &run, watch->offences.uncounted))
        watch->offences.uncounted = NULL;
}

/* At once, since a pod may run on for long. An escape attempt takes the place of an earlier offence, or a run could
 * hide it behind one that counts for less. */
void lz_watch_offend(LzWatch *watch, const char *offence) {
    LzOffences *offences = &watch->offences;
    bool is_escape = g_str_equal(offence, "escape");
    if (!watch->started || offences->escaped || (offences->offended && !is_escape))
        return;
    g_autoptr(LzArena) arena = lz_arena_new();
    LzBreakerRun run = lz_breaker_run_of(arena, &watch->verdict, watch->policy);
    if (!lz_breaker_minds(&run, offence))
        return;
    offences->offended = true;
    offences->escaped = is_escape;
    offences->uncounted = offence;
    lz_watch_tell_offence(watch);
}

void lz_watch_offend_by_limit(LzWatch *watch, const char *limit) {
    static const LzPair offences[] = {{"memory", "oom"}, {"lifetime", "timeout"}};
    const char *offence = limit;
    for (size_t i = 0; i < G_N_ELEMENTS(offences); i++)
        if (g_str_equal(offences[i].key, limit))
            offence = offences[i].value;
    lz_watch_offend(watch, offence);
}

/* A trial does not pass by being cut short, nor by choosing a policy that overlooks what it did. */
void lz_watch_end_trial(LzWatch *watch) {
    LzBreakerRun run = run_of(watch->arena, watch);
    bool passed = watch->started && !watch->offences.offended && watch->verdict.reason <= LZ_REASON_SIGNALED
        && !watch->verdict.escape_attempts.count;
    lz_breakers_end_trial(watch->data_fd, &run, passed);
    if (!watch->offences.offended && !watch->verdict.is_pause)
        lz_breakers_note_end(watch->data_fd, &run);
}
