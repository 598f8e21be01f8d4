/* Gives a sandbox its way out. For src/sandbox only. */
#pragma once

#include "policy/policy.h"
#include "runtime/container.h"
#include "sandbox/lease.h"

/* Starts lazaret-proxy, if the policy allows anything, and waits until it is ready. It is our child, and exits soon
 * after the sandbox's process 1. */
bool lz_network_start_proxy(LzContainer *container, const LzPolicy *policy, const LzLease *lease, pid_t *out_pid,
                            GError **error);
