/* The thread that waits in a call that the listener has heard of. For src/warden only. */
#pragma once

#include "warden/view.h"

#include <linux/seccomp.h>

/* Those that the kernel has made for our reads and writes of a sandbox's memory. They are charged to our cgroup for as
 * long as their process lives, and the workload chooses the addresses. So beyond a bound we do without. */
typedef struct {
    int64_t faults, bytes;
} LzPageTables;

typedef struct {
    int listener;
    struct seccomp_notif call;
    /* NULL if we may not reach into its memory, as for a pod, which can map a page whose server does not answer. */
    LzPageTables *page_tables;
} LzCaller;

/* caller.c. Its directory in /proc, or -1 if it has stopped waiting. */
int lz_caller_open(const LzCaller *caller);

bool lz_caller_read(const LzCaller *caller, uint64_t address, void *out, size_t size);
bool lz_caller_write(const LzCaller *caller, uint64_t address, const void *data, size_t size);

/* view_calls.c. False unless name is one of LZ_VIEW_CALLS. */
bool lz_view_answer(const LzView *view, const LzCaller *caller, const char *name, struct seccomp_notif_resp *out);
