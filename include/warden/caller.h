/* The thread that waits in a call that the listener has heard of. For src/warden only. */
#pragma once

#include "runtime/container.h"
#include "warden/view.h"

#include <linux/seccomp.h>

typedef struct {
    int listener;
    struct seccomp_notif call;
    bool has_memory; /* Whether we may reach into that. */
} LzCaller;

/* caller.c. Its directory in /proc, or -1 if it has stopped waiting. */
int lz_caller_open(const LzCaller *caller);

/* Sets has_memory for a sandbox's thread. Never for a pod's, which can map a page whose server does not answer. */
void lz_caller_reach_memory(LzCaller *caller, const LzContainer *sandbox);

/* Without has_memory these fail. */
bool lz_caller_read(const LzCaller *caller, uint64_t address, void *out, size_t size);
bool lz_caller_write(const LzCaller *caller, uint64_t address, const void *data, size_t size);

/* view_calls.c. False unless name is one of LZ_VIEW_CALLS. */
bool lz_view_answer(const LzView *view, const LzCaller *caller, const char *name, struct seccomp_notif_resp *out);
