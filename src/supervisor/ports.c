/* A request for a connection to a port. It takes no turn and has no deadline, so it is kept apart from the others. */
#include "supervisor/supervisor.h"

enum { MAX_CONNECTIONS = 256 };

bool lz_port_check(const LzSupervisor *supervisor, const LzStart *start, GError **error) {
    const LzPolicy *policy = &supervisor->options.policy;
    if (start->port < 1 || start->port > UINT16_MAX)
        return lz_fail(error, -LZ_CAUSE_REQUEST, "a port is a number from 1 to %d", UINT16_MAX);
    if (!lz_policy_check_ports(policy, error)) {
        (*error)->code = policy->approval ? -LZ_CAUSE_FORBIDDEN : -LZ_CAUSE_REQUEST;
        return false;
    }
    if (supervisor->state != LZ_SANDBOX_READY || !supervisor->init)
        return lz_fail(error, -LZ_CAUSE_UNREACHABLE, "the sandbox has not started yet");
    return supervisor->connections.length < MAX_CONNECTIONS
        || lz_fail(error, -LZ_CAUSE_BUSY, "the sandbox has %d connections to its ports already", MAX_CONNECTIONS);
}

static void tell(LzRequest *request, LzMessageType type, const void *message) {
    if (request->channels.head)
        lz_client_channel_send(request->channels.head->data, type, message);
}

static void on_started(void *data) {
    LzRequest *request = data;
    if (request->state != LZ_REQUEST_PREPARING)
        return;
    request->state = LZ_REQUEST_RUNNING;
    tell(request, LZ_STARTED, &(LzText){0});
    lz_request_feed(request);
}

static void on_output(void *request, LzMessageType type, LzBytes bytes) {
    lz_request_pass_output(request, LZ_STDOUT, bytes);
}

static void on_credit(void *request, int64_t credit) {
    lz_request_pass_credit(request, credit);
}

static void on_output_end(void *data) {
    LzRequest *request = data;
    if (request->output_left)
        tell(request, LZ_END_INPUT, NULL);
    request->output_left = 0;
}

static void on_done(void *data, const LzExit *exit) {
    LzRequest *request = data;
    request->child = NULL;
    if (exit->error)
        lz_request_refuse(request, LZ_CAUSE_UNREACHABLE, exit->error);
    else
        lz_request_finish(request);
}

void lz_port_connect(LzRequest *request) {
    static const LzChildHandlers handlers = {on_output, on_credit, .on_done = on_done, .on_started = on_started,
                                             .on_output_end = on_output_end};
    request->state = LZ_REQUEST_PREPARING;
    request->child = lz_child_new(request->supervisor, NULL, &handlers, request);
    request->child->is_forwarded = true;
    g_queue_push_tail(&request->supervisor->connections, request);
    lz_child_start(request->child, &(LzStart){.operation = LZ_OP_CONNECT, .port = request->start.port}, NULL, 0);
}
