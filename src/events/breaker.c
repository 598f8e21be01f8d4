#include "events/breaker.h"

#include <string.h>

/* Of an agent that has not come back. */
#define FORGOTTEN_AFTER G_TIME_SPAN_DAY

/* A trial keeps other runs out for one cooldown, within these bounds. */
#define SHORTEST_HOLD (3 * G_TIME_SPAN_SECOND)
#define LONGEST_HOLD (30 * G_TIME_SPAN_SECOND)

const LzName lz_breaker_state_names[] = {{"closed", LZ_CLOSED}, {"open", LZ_OPEN}, {"half_open", LZ_HALF_OPEN}, {0}};

static void close_breaker(LzBreaker *breaker) {
    *breaker = (LzBreaker){.agent = breaker->agent};
}

void lz_breaker_age(LzBreaker *breaker, int64_t now) {
    bool is_over = breaker->trial && now >= breaker->trial_until;
    if (is_over)
        breaker->trial = NULL;
    if ((is_over && breaker->trial_is_pod)
        || (breaker->opened_at && !breaker->trial && now > breaker->opened_at + breaker->cooldown + FORGOTTEN_AFTER))
        close_breaker(breaker);
    while (!breaker->opened_at && breaker->failures.count && *breaker->failures.items <= now - breaker->window) {
        breaker->failures.items++;
        breaker->failures.count--;
    }
}

/* If the clock has been set back, the cooldown might otherwise last for years. */
LzBreakerState lz_breaker_state(const LzBreaker *breaker, int64_t now) {
    if (!breaker->opened_at)
        return LZ_CLOSED;
    return ABS(now - breaker->opened_at) < breaker->cooldown ? LZ_OPEN : LZ_HALF_OPEN;
}

int lz_breaker_seconds_left(const LzBreaker *breaker, int64_t now) {
    if (lz_breaker_state(breaker, now) == LZ_OPEN)
        return (int) ((breaker->opened_at + breaker->cooldown - now - 1) / G_TIME_SPAN_SECOND + 1);
    return breaker->trial && (!breaker->next_trial_at || now < breaker->next_trial_at);
}

void lz_breaker_begin_trial(LzBreaker *breaker, const LzBreakerRun *run, int64_t now) {
    const LzPolicy *policy = run->policy;
    breaker->next_trial_at = now + CLAMP(breaker->cooldown, SHORTEST_HOLD, LONGEST_HOLD);
    if (breaker->trial && breaker->trial_is_pod) /* The first pod passes first. */
        return;
    breaker->trial = run->id;
    breaker->trial_is_pod = run->is_pod;
    breaker->trial_until =
        now + (run->is_pod ? breaker->window : policy->approval_timeout + policy->limits.timeout + G_TIME_SPAN_MINUTE);
}

static bool is_named_trial(const LzBreaker *breaker, const LzBreakerRun *run) {
    return breaker->trial && g_strcmp0(breaker->trial, run->id) == 0;
}

/* Only trials are admitted after the cooldown. The containers of pods that exist are not admitted at all. */
static bool is_trial(const LzBreaker *breaker, const LzBreakerRun *run) {
    return is_named_trial(breaker, run)
        || (breaker->opened_at && !run->is_pod && run->started >= breaker->opened_at + breaker->cooldown);
}

void lz_breaker_end_trial(LzBreaker *breaker, const LzBreakerRun *run, bool passed) {
    if (passed && is_trial(breaker, run))
        close_breaker(breaker);
    else if (is_named_trial(breaker, run))
        breaker->trial = NULL;
}

/* The node's failures are of no run. */
bool lz_breaker_is_rated(const LzBreakerRun *run, const char *offence) {
    return run->id && !g_str_equal(offence, "escape");
}

static bool is_within(int64_t time, int64_t since, int64_t now) {
    return time > since && time <= now;
}

static bool has_failed(const LzRecentRun *run) {
    return run->outcome == LZ_RUN_FAILED || run->outcome == LZ_RUN_ESCAPED;
}

void lz_breaker_recount(LzBreaker *breaker, LzRecentRuns recent, int64_t now) {
    breaker->rated_failures = 0;
    LZ_EACH (run, recent)
        if (run->outcome == LZ_RUN_FAILED && is_within(run->decided, now - breaker->window, now))
            breaker->rated_failures++;
}

/* Slow failures end long after the quick runs that started with them, so the window grows by the time that they took.
 * A run that is still going has so far done better than this one only if it started earlier. */
static bool reaches_rate(const LzBreakerRun *run, LzRecentRuns recent, int64_t now) {
    const LzPolicyBreaker *rule = &run->policy->breaker;
    int64_t slowest = 0, failed = 0, others = 0;
    LZ_EACH (each, recent)
        if (has_failed(each) && is_within(each->decided, now - rule->window, now))
            slowest = MAX(slowest, each->decided - each->started);
    int64_t since = now - rule->window - slowest;
    LZ_EACH (each, recent) {
        if (each->outcome == LZ_RUN_UNDECIDED)
            others += is_within(each->started, since, run->started);
        else if (each->outcome == LZ_RUN_PASSED)
            others += is_within(each->decided, since, now);
        else if (has_failed(each))
            failed += is_within(each->decided, since, now);
    }
    return failed * LZ_RATE_ALL >= rule->rate * (failed + others);
}

static bool has_too_many(const LzBreaker *breaker, const LzBreakerRun *run, LzRecentRuns recent, int64_t now) {
    uint32_t limit = run->policy->breaker.failures;
    if (!lz_breaker_is_rated(run, breaker->cause) && breaker->failures.count >= limit)
        return true;
    return breaker->failures.count + breaker->rated_failures >= limit && reaches_rate(run, recent, now);
}

/* A pod's containers do not know whether it is the trial, so any of the namespace's counts as that. */
void lz_breaker_count(LzArena *arena, LzBreaker *breaker, const LzBreakerRun *run, const char *offence,
                      LzRecentRuns recent, int64_t now) {
    const LzPolicyBreaker *rule = &run->policy->breaker;
    LzBreakerState state = lz_breaker_state(breaker, now);
    bool decides = run->is_pod || !run->id || is_trial(breaker, run);
    if (state == LZ_OPEN || (state == LZ_HALF_OPEN && !decides))
        return;
    breaker->cause = offence;
    breaker->window = rule->window;
    breaker->cooldown = rule->cooldown;
    breaker->trial = NULL;
    breaker->next_trial_at = 0;
    if (state == LZ_CLOSED) {
        if (!lz_breaker_is_rated(run, offence))
            lz_list_append(arena, breaker->failures, now);
        lz_breaker_recount(breaker, recent, now);
    }
    if (state == LZ_HALF_OPEN || has_too_many(breaker, run, recent, now))
        breaker->opened_at = now;
}

LzBreakerRun lz_breaker_run_of(LzArena *arena, const LzVerdict *verdict, const LzPolicy *policy) {
    const char *agent =
        verdict->namespace ? lz_arena_printf(arena, "namespace:%s", verdict->namespace) : verdict->agent;
    const char *id = verdict->process ? lz_arena_printf(arena, "%s/%s", verdict->id, verdict->process) : verdict->id;
    return (LzBreakerRun){agent, id, verdict->namespace != NULL, .policy = policy};
}

bool lz_breaker_minds(const LzBreakerRun *run, const char *offence) {
    const LzPolicyBreaker *rule = &run->policy->breaker;
    LzStrings usual = run->is_pod ? LZ_STRINGS("escape") : LZ_STRINGS("escape", "oom", "timeout");
    return run->agent && rule->failures && lz_strings_have(rule->counts.items ? rule->counts : usual, offence);
}
