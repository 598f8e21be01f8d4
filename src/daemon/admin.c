/* The answers for operators. */
#include "daemon/internal.h"
#include "daemon/metrics.h"
#include "daemon/oversight.h"
#include "events/breaker.h"

bool lz_serve_approvals(LzApiRequest *request, GError **error) {
    lz_monitor_answer(request, lz_approvals_list());
    return true;
}

bool lz_serve_approval(LzApiRequest *request, GError **error) {
    const char *json = lz_approvals_show(request->ask.id, error);
    if (json)
        lz_monitor_answer(request, g_strconcat(json, "\n", NULL));
    return json;
}

static void on_settled(void *data, bool is_recorded) {
    LzApiRequest *request = data;
    if (!is_recorded)
        return lz_monitor_refuse(request, LZ_FAULT_CONFLICT,
                                 "it came too late, or could not be recorded; that is a denial");
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", request->ask.id);
    lz_writer_string(writer, "decision", request->ask.is_yes ? "allow" : "deny");
    lz_writer_string(writer, "by", request->caller.name);
    lz_writer_object_end(writer);
    lz_monitor_answer(request, lz_writer_finish(writer));
}

static void stop_waiting(LzApiRequest *request, bool is_unused) {
    lz_approvals_forget_decider(request);
}

bool lz_serve_decision(LzApiRequest *request, GError **error) {
    const LzAsk *ask = &request->ask;
    request->on_end = stop_waiting;
    return lz_approvals_decide(
        ask->id, &(LzApproval){ask->is_yes, ask->is_for_sandbox, request->caller.name, on_settled, request}, error);
}

bool lz_serve_breakers(LzApiRequest *request, GError **error) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_breakers_write(lz_breakers_list(request->arena, lz_daemon_options()->data_fd), NULL, writer);
    lz_monitor_answer(request, lz_writer_finish(writer));
    return true;
}

bool lz_serve_reset(LzApiRequest *request, GError **error) {
    int data_fd = lz_daemon_options()->data_fd;
    const char *agent = lz_breakers_find(request->arena, data_fd, request->ask.id, error);
    if (!agent)
        (*error)->code = -LZ_FAULT_ABSENT;
    if (!agent || !lz_breakers_reset(data_fd, agent, request->caller.name, error))
        return false;
    lz_monitor_answer(request, NULL);
    return true;
}

bool lz_serve_observer_switch(LzApiRequest *request, GError **error) {
    if (!lz_observer_switch(request->ask.is_yes, error))
        return false;
    lz_monitor_answer(request, NULL);
    return true;
}

bool lz_serve_overview(LzApiRequest *request, GError **error) {
    const LzDaemonOptions *options = lz_daemon_options();
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_follow_read();
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "user", request->caller.name);
    lz_writer_bool(writer, "ready", lz_readiness_check(NULL));
    lz_writer_bool(writer, "observer", lz_observer_is_attached());
    lz_approvals_write_ids("approvals", writer);
    lz_overview_write_sandboxes(options->data, "sandboxes", writer);
    lz_breakers_write(lz_breakers_list(request->arena, options->data_fd), "breakers", writer);
    lz_writer_number(writer, "escape_attempts", (uint64_t) lz_metric_total(LZ_ESCAPE_ATTEMPTS));
    lz_writer_number(writer, "limit_violations", (uint64_t) lz_metric_total(LZ_LIMIT_VIOLATIONS));
    lz_counts_write_history("history", writer);
    lz_writer_object_end(writer);
    lz_monitor_answer(request, lz_writer_finish(writer));
    return true;
}

bool lz_serve_metrics(LzApiRequest *request, GError **error) {
    lz_monitor_answer(request, lz_counts_scrape(lz_daemon_options()->data_fd));
    return true;
}
