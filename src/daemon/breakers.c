/* The manager's use of events/breaker.h. A sandbox's owner has the last word; we only refuse sooner. */
#include "base/log.h"
#include "events/breaker.h"
#include "api/admin.h"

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

bool lz_node_is_ready(GError **error) {
    g_autoptr(GError) cause = NULL;
    if (lz_admission_is_closed())
        return lz_fail(error, -LZ_FAULT_CLOSING, "the manager is stopping");
    return lz_breakers_admit(data_fd, &of_node, NULL, &cause)
        || lz_fail(error, -LZ_FAULT_CLOSING, "%s", cause->message);
}

bool lz_node_admits(const char *agent, int *out_seconds, GError **error) {
    if (lz_breakers_admit(data_fd, &(LzBreakerRun){.agent = agent}, out_seconds, error))
        return true;
    lz_metric_add(LZ_BREAKER_REFUSALS, LZ_NO_LABELS, 1);
    (*error)->code = -LZ_FAULT_CLOSING;
    return false;
}

bool lz_route_breakers(LzExchange *exchange, GError **error) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_breakers_write(lz_breakers_list(exchange->arena, data_fd), NULL, writer);
    lz_exchange_end_json(exchange, SOUP_STATUS_OK, lz_writer_finish(writer));
    return true;
}

bool lz_route_reset_breaker(LzExchange *exchange, GError **error) {
    const char *agent = lz_breakers_find(exchange->arena, data_fd, exchange->path, error);
    if (!agent)
        (*error)->code = -LZ_FAULT_ABSENT;
    if (!agent || !lz_breakers_reset(data_fd, agent, exchange->caller, error))
        return false;
    lz_exchange_end(exchange, SOUP_STATUS_NO_CONTENT, NULL, NULL);
    return true;
}
