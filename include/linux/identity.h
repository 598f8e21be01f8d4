/* Names a process for good. A pid alone is handed out again. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    int32_t pid;
    uint64_t start_time;
    const char *boot_id;
} LzIdentity;

bool lz_identity_of(LzArena *arena, pid_t pid, LzIdentity *out, GError **error);

/* Sets out_pidfd to the process, or to -1 if it has exited. */
bool lz_identity_open(const LzIdentity *identity, int *out_pidfd, GError **error);

/* Whether its first thread has begun to exit, which is some time before its pidfd says so. */
bool lz_identity_is_exiting(const LzIdentity *identity);
