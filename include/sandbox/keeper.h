/* An owner that takes errands: see sandbox/line.h. For src/sandbox only. */
#pragma once

#include "sandbox/owner.h"

typedef struct {
    LzOwner owner;
    LzJob job;
    LzOrder order;
    const char *agent, *created_at; /* The second once it is lasting. */
    int listener;
    int64_t end_of_life;
    bool pooled, used, concluded; /* The last: whether the warden has given its last verdict. */

    /* Of the next command. The last is -1 unless that has been started ahead, and then is our end of its LZ_WORDS_FD.
     */
    int pipes[LZ_STREAMS], words_fd;
} LzKeeper;

/* keeper.c. The whole story. */
void lz_keeper_run(const char *root, const char *data, const char *id, bool pooled, int line_fd);

/* standby.c. Starts the pool's program ahead, or else a process that can become any command. */
bool lz_standby_prepare(LzKeeper *keeper, GError **error);

/* Starts the errand's command, or has the process that waits become it. Gives the caller its pipes. */
bool lz_standby_start(LzKeeper *keeper, const LzErrand *errand, GError **error);

/* Once it has ended. */
void lz_standby_finish(LzKeeper *keeper, const LzErrand *errand);
