/* An agent's latest runs, from which its breaker takes the share that failed. Every run is noted, so this has a lock of
 * its own and costs one small write. man/lazaret-state.5.md has the format. */
#pragma once

#include "base/list.h"

enum { LZ_MAX_RECENT = 4096 };

typedef enum { LZ_RUN_NEVER_BEGAN, LZ_RUN_UNDECIDED, LZ_RUN_PASSED, LZ_RUN_FAILED, LZ_RUN_ESCAPED } LzRunOutcome;

/* Times are microseconds of the wall clock. */
typedef struct {
    uint32_t id_hash;
    uint32_t outcome; /* LzRunOutcome. */
    int64_t started, decided;
} LzRecentRun;
typedef LZ_LIST(LzRecentRun) LzRecentRuns;

/* In both, needed_until is how long the file must stay. The first adds a run, in place of the oldest if need be. */
bool lz_recent_add(int data_fd, const char *agent, const LzRecentRun *run, int64_t needed_until);

/* Gives a run its outcome, and adds it if it is not there. Its start may be 0 if it never began. */
bool lz_recent_decide(int data_fd, const char *agent, const LzRecentRun *run, int64_t needed_until);

/* In no order. */
LzRecentRuns lz_recent_read(LzArena *arena, int data_fd, const char *agent);
void lz_recent_clear(int data_fd, const char *agent);

/* Removes the files that are no longer needed. It waits for no lock. */
void lz_recent_sweep(int data_fd);
