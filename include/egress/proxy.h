/* lazaret-proxy is the only way out of a sandbox or a pod. In its network namespace nftables turns every TCP
 * connection to us, and lets nothing else leave. So with us gone, nothing does.
 *
 * It is two processes, which live in the container's cgroup and so spend its CPU time and memory:
 *
 *   the relay    is in the container's network, parses what the workload sends, and can open no file or connection
 *   the dialler  is in the machine's, takes only a host and a port from the relay, and decides, resolves and connects
 *
 * A network that an OCI caller made is *wired*: it has an interface of its own, and connections must leave by that, so
 * that the caller's own rules hold too. There the dialler gets its sockets from the warden. */
#pragma once

#include "events/question.h"
#include "policy/egress.h"

/* What it is started with. The policy's text is on stdin. Its stdout is a socket, on which it waits for
 * LZ_PROXY_READY before it enters the network. It answers with the same, or else with why it is not ready. The last two
 * fds are the dialler's. On one it asks the warden for a socket, with one byte that is the family. On the other it
 * sends an LzEndpoint that is unlisted, and gets an LzConsent. */
#define LZ_PROXY_READY "+"
enum { LZ_PROXY_WARDEN_FD = 3, LZ_PROXY_INIT_FD, LZ_PROXY_SOCKETS_FD, LZ_PROXY_QUESTIONS_FD, LZ_PROXY_FDS };

enum { LZ_MAX_QUESTIONS = 8 }; /* At once. */
typedef struct {
    uint32_t answer; /* LzAnswer. */
    LzEndpoint endpoint;
} LzConsent;

/* Its one argument, as JSON with these keys. */
typedef struct {
    uint32_t uid, gid; /* To take. 0 keeps ours. */
    bool wired;
    const char *namespace, *cluster; /* For a pod. The second is the path of a file: see egress/cluster.h. */
    int32_t close;                   /* Instead of all that: only load the rules for this process, and exit. */
} LzProxyOrders;

/* The addresses from the next one up stand for the names that the workload looks up. */
#define LZ_PROXY_ADDRESS "198.18.0.1"
#define LZ_PROXY_RESOLV_CONF "nameserver " LZ_PROXY_ADDRESS "\n"

/* What lets a socket out of a wired network. To set it takes a capability. */
#define LZ_PROXY_MARK 0x6c7a0000

/* To the warden, before the workload sees the refusal. */
typedef struct {
    uint32_t ruling; /* LzRuling. */
    LzEndpoint endpoint;
} LzProxyReport;
