/* An agent's circuit breaker. Runs count, and whoever starts a run asks. So it works with no manager.
 *
 *   closed --- too many runs offend ---> open --- the cooldown ---> half open ----- a trial passes -----> closed
 *                                         ^------------------------------------- or offends */
#pragma once

#include "events/recent.h"
#include "events/verdict.h"
#include "policy/policy.h"

typedef enum { LZ_CLOSED, LZ_OPEN, LZ_HALF_OPEN } LzBreakerState;
extern const LzName lz_breaker_state_names[];

/* The code of a refusal. */
enum { LZ_BREAKER_REFUSES = -22 };

/* Times are microseconds of the wall clock, since they outlive a reboot. */
typedef struct {
    const char *agent, *cause;
    LZ_LIST(int64_t) failures; /* The times of those that count whatever the rate. */
    uint32_t rated_failures;   /* How many others were in the window. The recent runs have their times. */
    int64_t window, cooldown, opened_at;
    const char *trial;
    int64_t trial_until;
    bool trial_is_pod;     /* It may run for ever, so it passes at trial_until. Any other is then taken to be lost. */
    int64_t next_trial_at; /* When another may join it. With 0, none may. */
} LzBreaker;

typedef struct {
    const char *agent; /* With NULL there is no breaker. */
    /* "ID/PROCESS" for a command of a lasting sandbox. With NULL it is no trial, but counts like one if it offends. */
    const char *id;
    bool is_pod;
    const LzPolicy *policy;
    int64_t started; /* Or 0. */
} LzBreakerRun;

/* breaker.c. The rules, which make no system call. The first comes before any other. */
void lz_breaker_age(LzBreaker *breaker, int64_t now);
LzBreakerState lz_breaker_state(const LzBreaker *breaker, int64_t now);
int lz_breaker_seconds_left(const LzBreaker *breaker, int64_t now); /* 0 if a run may start. */
void lz_breaker_begin_trial(LzBreaker *breaker, const LzBreakerRun *run, int64_t now);
void lz_breaker_end_trial(LzBreaker *breaker, const LzBreakerRun *run, bool passed);
void lz_breaker_recount(LzBreaker *breaker, LzRecentRuns recent, int64_t now);

/* recent has this run's outcome already. */
void lz_breaker_count(LzArena *arena, LzBreaker *breaker, const LzBreakerRun *run, const char *offence,
                      LzRecentRuns recent, int64_t now);

/* Whether the offence opens a breaker only at the policy's rate. */
bool lz_breaker_is_rated(const LzBreakerRun *run, const char *offence);

/* For a pod the agent is its namespace. */
LzBreakerRun lz_breaker_run_of(LzArena *arena, const LzVerdict *verdict, const LzPolicy *policy);
bool lz_breaker_minds(const LzBreakerRun *run, const char *offence);

/* breaker_files.c. The same for those in the data directory. out_seconds may be NULL. */
bool lz_breakers_admit(int data_fd, const LzBreakerRun *run, int *out_seconds, GError **error);
bool lz_breakers_count(int data_fd, const LzBreakerRun *run, const char *offence);
void lz_breakers_end_trial(int data_fd, const LzBreakerRun *run, bool passed);

/* The first is for a run that was not admitted by itself, and the second for one that ended without an offence. */
void lz_breakers_note_start(int data_fd, const LzBreakerRun *run);
void lz_breakers_note_end(int data_fd, const LzBreakerRun *run);

/* Removes what is stored about agents that have nothing to tell, and about sessions that have ended. */
void lz_breakers_sweep(int data_fd);

/* Those that have something to tell, by name. The files of the others are removed. */
typedef LZ_LIST(LzBreaker) LzBreakers;
LzBreakers lz_breakers_list(LzArena *arena, int data_fd);
void lz_breakers_write(LzBreakers breakers, const char *key, LzWriter *writer);

/* The agent whose name this is, or ends in after a colon or a slash, if just one with a breaker does. */
const char *lz_breakers_find(LzArena *arena, int data_fd, const char *name, GError **error);
bool lz_breakers_reset(int data_fd, const char *agent, const char *by, GError **error);
