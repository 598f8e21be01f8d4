/* Starts lazaret-proxy: see egress/proxy.h. For src/sandbox only. */
#pragma once

#include "egress/proxy.h"
#include "policy/policy.h"
#include "runtime/container.h"

typedef struct {
    const LzPolicy *policy;
    LzProxyOrders orders;
    const LzCgroup *cgroup;
    /* Its ends of the sockets to the watch. The last two are -1 where it has no use for them. */
    int reports_fd, sockets_fd, questions_fd;
} LzProxyStart;

#define LZ_NO_PROXY_FDS .reports_fd = -1, .sockets_fd = -1, .questions_fd = -1

void lz_proxy_start_clear(LzProxyStart *start);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LzProxyStart, lz_proxy_start_clear)

/* Waits until it is ready. It is our child, and exits soon after the container's first process. out_pid may be set on
 * failure too. */
bool lz_proxy_start(LzContainer *container, const LzProxyStart *start, pid_t *out_pid, GError **error);

/* Only closes the container's network. */
bool lz_proxy_load_rules(LzContainer *container, GError **error);
