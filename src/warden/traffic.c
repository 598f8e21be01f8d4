/* What the egress proxy has refused. It parses what the workload sends, so its reports are checked too. */
#include "egress/proxy.h"
#include "warden/watch.h"

#include <string.h>
#include <sys/socket.h>

enum { MAX_TARGETS = 64 };

/* The workload chooses them, and so could make the verdict as long as it liked. */
static const char *keep_target(LzWatch *watch, const char *target) {
    LZ_EACH (tally, watch->verdict.denied)
        if (g_str_equal(tally->name, target))
            return tally->name;
    if (watch->targets == MAX_TARGETS)
        return "others";
    watch->targets++;
    return lz_arena_printf(watch->arena, "%s", target);
}

static void count(LzWatch *watch, LzRuling ruling, const LzEndpoint *endpoint) {
    g_autofree char *target = lz_endpoint_format(endpoint);
    if (ruling == LZ_EGRESS_METADATA) {
        lz_watch_count(watch, LZ_CALL_ESCAPE, "metadata", "connect");
        lz_watch_react(watch);
    }
    if (ruling == LZ_EGRESS_UPLOAD)
        lz_watch_hit(watch, "upload");
    if (!watch->verdict.denied.count)
        watch->advice = lz_arena_keep(watch->arena, lz_egress_advise(ruling, target));
    lz_watch_count(watch, LZ_CALL_DENIED, "egress", keep_target(watch, target));
}

ssize_t lz_watch_hear_proxy(LzWatch *watch, int fd) {
    LzProxyReport report;
    ssize_t size = recv(fd, &report, sizeof report, MSG_DONTWAIT);
    if (size != sizeof report || report.ruling == LZ_EGRESS_ALLOWED || report.ruling >= LZ_EGRESS_RULINGS)
        return size;
    LzEndpoint endpoint = {.address = report.endpoint.address, .port = report.endpoint.port};
    const char *name = report.endpoint.name;
    if (!*name || lz_host_normalize(name, strnlen(name, LZ_HOST_SIZE), endpoint.name))
        count(watch, report.ruling, &endpoint);
    return size;
}
