/* The manager's use of events/breaker.h. A sandbox's supervisor has the last word; we only refuse sooner. */
#include "base/log.h"
#include "daemon/internal.h"
#include "daemon/metrics.h"
#include "events/breaker.h"

/* It refuses nothing. While it is open, /readyz sends callers elsewhere. */
static const LzBreakerRun of_node = {.agent = "node:setup", .policy = &lz_policy_defaults};

static int data_fd;
static bool may_have_counted = true;

void lz_node_open(int given_fd) {
    data_fd = given_fd;
}

void lz_node_note_setup(const char *failure) {
    if (failure) {
        lz_log_warning("a sandbox could not be made: %s", failure);
        lz_breakers_count(data_fd, &of_node, "setup_failed");
    } else if (may_have_counted) {
        lz_breakers_reset(data_fd, of_node.agent, NULL, NULL);
    }
    may_have_counted = failure;
}

bool lz_daemon_is_ready(GError **error) {
    g_autoptr(GError) cause = NULL;
    if (lz_daemon_is_closed())
        return lz_fail(error, -LZ_FAULT_CLOSING, LZ_STOPPING);
    return lz_breakers_admit(data_fd, &of_node, NULL, &cause)
        || lz_fail(error, -LZ_FAULT_CLOSING, "%s", cause->message);
}

bool lz_daemon_admits(const char *agent, int *out_seconds, GError **error) {
    if (lz_breakers_admit(data_fd, &(LzBreakerRun){.agent = agent}, out_seconds, error))
        return true;
    lz_metric_add(LZ_BREAKER_REFUSALS, LZ_NO_LABELS, 1);
    (*error)->code = -LZ_FAULT_CLOSING;
    return false;
}
