/* lazaret-proxy is a sandbox's only way out. The sandbox's network has no interface but loopback, and there every TCP
 * connection and DNS query is turned to us. So with us gone, nothing leaves.
 *
 * It is two processes, which live in the sandbox's cgroup and so spend its CPU time and memory:
 *
 *   the relay    is in the sandbox's network, parses what the workload sends, and can open no file or connection
 *   the dialler  is in the machine's, takes only a host and a port from the relay, and decides, resolves and connects
 */
#pragma once

#include "policy/egress.h"

/* What it is started with. The policy's text is on stdin. It writes LZ_PROXY_READY to stdout, or else why it is not
 * ready, and then closes that. Its arguments are the uid and gid to take. */
#define LZ_PROXY_READY "+"
enum { LZ_PROXY_WARDEN_FD = 3, LZ_PROXY_INIT_FD, LZ_PROXY_FDS };

/* The addresses from the next one up stand for the names that the sandbox looks up. */
#define LZ_PROXY_ADDRESS "198.18.0.1"

/* To the warden, before the workload sees the refusal. */
typedef struct {
    uint32_t ruling; /* LzRuling. */
    LzEndpoint endpoint;
} LzProxyReport;
