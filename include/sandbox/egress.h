/* Starts a sandbox's proxy while the sandbox is made, as each takes about as long as the other. For src/sandbox only.
 */
#pragma once

#include "sandbox/proxy.h"
#include "sandbox/sandbox.h"

typedef struct {
    LzGuard guard; /* For LzOptions, in front of the watch's. First, so that it leads back here. */
    LzSandbox *sandbox;
    LzWatch *watch;
    LzProxy proxy;
} LzEgressStart;

LzEgressStart lz_egress_start_new(LzSandbox *sandbox, LzWatch *watch);
void lz_egress_start_clear(LzEgressStart *start);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LzEgressStart, lz_egress_start_clear)

/* Once process 1 has been started. Waits until the proxy is ready. */
bool lz_egress_start_finish(LzEgressStart *start, GError **error);
