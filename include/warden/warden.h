/* The warden is the guard of a container that has a policy. It keeps the deadline, answers the calls that the filter
 * sends it, watches the limits, and writes the events and the verdict.
 *
 * It is not the workload's parent, so that pods and our own sandboxes are watched alike. Whoever is, and stays, is the
 * sandbox's owner, and tells it how the command ended. */
#pragma once

#include "events/verdict.h"
#include "policy/apply.h"
#include "runtime/guard.h"
#include "warden/watch.h"

typedef struct {
    LzGuard guard;
    const LzTerms *terms;
    const char *data;
    LzVerdict verdict; /* As it starts. */
    int64_t asked_at;  /* When the container was, by the monotonic clock. */
    pid_t owner;       /* 0 for an OCI caller. */
    int workspace_fd;  /* For an owner, once the container has been created. */
} LzWarden;

/* client.c. For LzOptions.guard. An exec needs neither data nor a verdict. */
LzWarden lz_warden_new(const LzTerms *terms, const char *data, const LzVerdict *verdict);

/* The deadline counts from here. Fails if the warden is gone. */
bool lz_warden_start(const LzContainer *container, GError **error);

/* Like lz_watch_connect(), for a watch that is in a warden. */
bool lz_warden_connect(const LzContainer *container, LzProxySocket kind, int *out_fd, GError **error);

/* Has it hear from the pause container's warden what their pod's proxy refuses. */
bool lz_warden_follow(const LzContainer *container, const LzContainer *pause, GError **error);

/* In place of a call's name, for what the observer has seen succeed. */
#define LZ_OBSERVED "observed"

/* Has it count an escape attempt that no denied call has told it of. */
typedef enum { LZ_SEEN_CAPABILITIES, LZ_SEEN_NAMESPACE } LzSeen;
bool lz_warden_accuse(const LzContainer *container, LzSeen seen, GError **error);

/* One of events/live.h's. It borrows id. If it is gone, the error's code is ENOENT. */
LzContainer *lz_live_find(const char *data, const char *id, GError **error);
