/* Between the caller's process and the owner. For src/sandbox only. */
#pragma once

#include "runtime/relay.h"
#include "sandbox/sandbox.h"

/* The first byte of a message. To hang up on the owner cancels. */
enum {
    LZ_SAY_CANCEL = 'c',
    LZ_SAY_TRUNCATED = 't',
    LZ_SAY_DRAINED = 'd', /* All output has been passed on. */
    /* From the owner. */
    LZ_SAY_TERMINAL = 'T', /* With the master. */
    LZ_SAY_ERROR = 'E',
    LZ_SAY_VERDICT = 'V',
};

typedef struct {
    const char *id;
    const char *tree; /* The root's files, or NULL for the host's. */
    LzStrings env;    /* The image's. */
    int stdio[LZ_STREAMS];
    int caller_fd;
} LzOrder;

/* owner.c */
void lz_owner_run(const LzJob *job, LzOrder *order);
bool lz_owner_write_result(const LzJob *job, const LzVerdict *verdict, GError **error);
