/* The thread that waits in a call that the listener has heard of. For src/warden only. */
#pragma once

#include "warden/view.h"

#include <linux/seccomp.h>

typedef struct {
    int listener;
    struct seccomp_notif call;
} LzCaller;

/* caller.c. Its directory in /proc, or -1 if it has stopped waiting. */
int lz_caller_open(const LzCaller *caller);

/* These wait for the page, which a pod can map from a server that never answers. So they are for sandboxes alone. */
bool lz_caller_read(const LzCaller *caller, uint64_t address, void *out, size_t size);
bool lz_caller_write(const LzCaller *caller, uint64_t address, const void *data, size_t size);

/* view_calls.c. False unless name is one of LZ_VIEW_CALLS. */
bool lz_view_answer(const LzView *view, const LzCaller *caller, const char *name, struct seccomp_notif_resp *out);
