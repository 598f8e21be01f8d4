/* The warden's dealings with the egress proxy. That parses what the workload sends, so it is not trusted either. */
#include "base/fd.h"
#include "warden/private.h"

#include <string.h>
#include <sys/socket.h>

enum { MAX_TARGETS = 64, MAX_QUEUED = 1024 };

/* The workload chooses them, and so could make the verdict as long as it liked. */
static const char *keep_target(LzWatch *watch, const char *target) {
    LZ_EACH (tally, watch->verdict.denied)
        if (g_str_equal(tally->name, target))
            return tally->name;
    if (watch->targets == MAX_TARGETS)
        return NULL;
    watch->targets++;
    return lz_arena_printf(watch->arena, "%s", target);
}

void lz_watch_count_refusal(LzWatch *watch, LzRuling ruling, const LzEndpoint *endpoint) {
    LzRole role = watch->warden->terms->role;
    g_autofree char *target = lz_endpoint_format(endpoint);
    g_autofree char *advice = lz_egress_advise(ruling, target, role == LZ_FOR_SANDBOX);
    const char *kept = keep_target(watch, target);
    if (ruling == LZ_EGRESS_METADATA)
        lz_watch_escape(watch, "metadata", "connect");
    if (ruling == LZ_EGRESS_UPLOAD)
        lz_watch_hit(watch, "upload");
    lz_watch_deny(watch, "egress", kept ? kept : "others", kept ? advice : NULL);
}

void lz_watch_drop_proxy(LzWatch *watch) {
    watch->proxy_ended = watch->ended || watch->cause ? 0 : g_get_monotonic_time();
    lz_fd_clear(&lz_watch_row(watch, LZ_WATCH_PROXY)->fd);
    lz_fd_clear(&lz_watch_row(watch, LZ_WATCH_DIALLER)->fd);
    lz_watch_dismiss_followers(watch);
}

bool lz_watch_hear_proxy(LzWatch *watch) {
    LzProxyReport report;
    ssize_t size = recv(lz_watch_row(watch, LZ_WATCH_PROXY)->fd, &report, sizeof report, MSG_DONTWAIT);
    if (size == 0)
        lz_watch_drop_proxy(watch);
    if (size != sizeof report || report.ruling == LZ_EGRESS_ALLOWED || report.ruling >= LZ_EGRESS_RULINGS)
        return size > 0 || (size < 0 && errno == ECONNRESET); /* What was queued is still to come. */
    LzEndpoint endpoint;
    if (!lz_endpoint_check(&report.endpoint, &endpoint))
        return true;
    if (watch->started || !watch->follows)
        lz_watch_count_refusal(watch, report.ruling, &endpoint);
    lz_watch_pass_on(watch, &report);
    return true;
}

/* No more than were queued, since a workload may be adding to them. */
void lz_watch_drain_proxy(LzWatch *watch) {
    for (int heard = 0; heard < MAX_QUEUED && lz_watch_hear_proxy(watch); heard++)
        continue;
}

/* The warden has no other use for a network. */
bool lz_watch_enter_network(LzWatch *watch) {
    return setns(watch->container->pidfd, CLONE_NEWNET | (geteuid() == 0 ? 0 : CLONE_NEWUSER)) == 0;
}

void lz_watch_give_socket(LzWatch *watch) {
    int *dialler_fd = &lz_watch_row(watch, LZ_WATCH_DIALLER)->fd;
    uint8_t family = 0;
    bool asked = read(*dialler_fd, &family, 1) == 1;
    lz_autofd int fd =
        asked ? socket(family == AF_INET ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    if (setsockopt(fd, SOL_SOCKET, SO_MARK, &(int){LZ_PROXY_MARK}, sizeof(int)) < 0)
        lz_fd_clear(&fd);
    if (!asked || !lz_fd_send(*dialler_fd, &family, 1, fd))
        lz_fd_clear(dialler_fd);
}
