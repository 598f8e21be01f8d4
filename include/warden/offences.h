/* What a warden tells the circuit breaker of its run's agent. For src/warden only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct LzWatch LzWatch;

/* Of one command, and all zero at its start. */
typedef struct {
    int64_t started;       /* By the wall clock, once the breaker knows of the run. */
    bool offended;         /* Whether this run counts for its breaker. */
    bool escaped;          /* Whether it counts as an escape attempt. */
    const char *uncounted; /* Its offence, until the breaker has that. */
} LzOffences;

/* An offence is one of a policy's breaker.counts. The second takes a name from a verdict's limits_hit. */
void lz_watch_offend(LzWatch *watch, const char *offence);
void lz_watch_offend_by_limit(LzWatch *watch, const char *limit);

/* These tell the breaker what it does not have yet. The first is for each look. The second may wait for a lock, and so
 * is tried again only when the journal is due, which it also is at the end. */
void lz_watch_tell_start(LzWatch *watch);
void lz_watch_tell_offence(LzWatch *watch);

/* Tells the breaker how the run ended, be it a trial or not. Once the verdict is complete. */
void lz_watch_end_trial(LzWatch *watch);
