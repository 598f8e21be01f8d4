/* Starts a sandbox's proxy while the sandbox is made, as each takes about as long as the other. For src/sandbox only.
 */
#pragma once

#include "sandbox/sandbox.h"

typedef struct {
    LzGuard guard; /* For LzOptions, in front of the watch's. First, so that it leads back here. */
    LzSandbox *sandbox;
    LzWatch *watch;
} LzEgressStart;

LzEgressStart lz_egress_start_new(LzSandbox *sandbox, LzWatch *watch);
