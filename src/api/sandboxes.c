/* Lasting sandboxes themselves. */
#include "api/sandboxes.h"

#include "policy/limits.h"

#include <string.h>

static bool is_in_reach(const LzHttpRequest *request, const LzHandle *sandbox) {
    return lz_handle_is_lasting(sandbox) && lz_http_reaches(request, sandbox->status.agent)
        && (!request->policies.items || lz_strings_have(request->policies, sandbox->status.policy));
}

/* Another agent's is as good as absent. */
LzHandle *lz_sandboxes_find(const LzHttpRequest *request, GError **error) {
    LzHandle *sandbox = lz_registry_find(request->id);
    if (sandbox && is_in_reach(request, sandbox))
        return sandbox;
    lz_answer_absent(request, request->id, error);
    return NULL;
}

LzHandle *lz_sandboxes_find_for_work(const LzHttpRequest *request, GError **error) {
    LzHandle *sandbox = lz_sandboxes_find(request, error);
    return sandbox && lz_daemon_takes_request(sandbox, error) ? sandbox : NULL;
}

bool lz_sandboxes_refuse_for_breaker(LzHttpRequest *request, const LzHandle *sandbox) {
    g_autoptr(GError) error = NULL;
    int seconds = 0;
    if (lz_daemon_admits(sandbox->status.agent, &seconds, &error))
        return false;
    lz_http_refuse_for_breaker(request, error->message, seconds);
    return true;
}

static const char *find_base_url(const LzHttpRequest *request) {
    const char *host = lz_http_header(request, "Host");
    if (!request->is_remote)
        return "http://localhost";
    if (request->node_url)
        return request->node_url;
    return lz_arena_printf(request->arena, "https://%s", host && g_str_is_ascii(host) ? host : "localhost");
}

/* status may be later than the handle's. */
static void write_sandbox(const LzHttpRequest *request, const LzHandle *sandbox, const LzSandboxStatus *status,
                          LzWriter *writer) {
    g_autofree char *url = g_build_path("/", find_base_url(request), "v1/sandboxes", sandbox->id, NULL);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", sandbox->id);
    lz_writer_string(writer, "url", url);
    lz_writer_string(writer, "policy", status->policy);
    lz_writer_string(writer, "agent", status->agent);
    lz_writer_string(writer, "created_at", status->created_at);
    lz_writer_bool(writer, "busy", lz_handle_is_busy(sandbox));
    lz_limits_write(&status->limits, "limits", writer);
    LzVerdict verdict;
    if (status->verdict && lz_verdict_parse(request->arena, status->verdict, &verdict, NULL))
        lz_verdict_write(&verdict, "verdict", writer);
    lz_writer_object_end(writer);
}

static void answer_sandbox(LzHttpRequest *request, unsigned code, const LzHandle *sandbox,
                           const LzSandboxStatus *status) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    write_sandbox(request, sandbox, status, writer);
    lz_http_answer_json(request, code, lz_writer_finish(writer));
}

static void cancel_execution(LzHttpRequest *request) {
    request->on_hangup = NULL;
    lz_execution_cancel(request->data, NULL);
}

void lz_execution_attend(LzExecution *execution, LzHttpRequest *request) {
    request->data = execution;
    request->on_hangup = cancel_execution;
}

static void on_created(LzExecution *done) {
    g_autoptr(LzExecution) execution = done;
    LzHttpRequest *request = execution->data;
    if (execution->fault)
        return lz_answer_refusal(request, execution);
    if (!request->on_hangup) /* Nobody would learn its id. */
        lz_handle_remove(execution->sandbox, NULL);
    answer_sandbox(request, 201, execution->sandbox, &execution->sandbox->status);
}

bool lz_route_create_sandbox(LzHttpRequest *request, GError **error) {
    g_autoptr(LzExecution) execution = lz_execution_new(on_created, request);
    if (!lz_request_read(request, LZ_FOR_CREATE, NULL, execution, &(LzRequestOptions){0}, error))
        return false;
    lz_execution_attend(execution, request);
    lz_admission_place(g_steal_pointer(&execution));
    return true;
}

static int by_age(const void *a, const void *b) {
    return g_strcmp0(((const LzHandle *) a)->status.created_at, ((const LzHandle *) b)->status.created_at);
}

bool lz_route_list_sandboxes(LzHttpRequest *request, GError **error) {
    g_autoptr(GList) sandboxes = g_list_sort(lz_registry_list(), by_age);
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_array(writer, NULL);
    for (const GList *each = sandboxes; each; each = each->next) {
        const LzHandle *sandbox = each->data;
        if (is_in_reach(request, sandbox))
            write_sandbox(request, sandbox, &sandbox->status, writer);
    }
    lz_writer_array_end(writer);
    lz_http_answer_json(request, 200, lz_writer_finish(writer));
    return true;
}

static void on_status(LzForward *forward, const LzFrame *frame) {
    if (frame->type == LZ_STATUS)
        answer_sandbox(lz_forward_close(forward), 200, forward->sandbox, &frame->message.status);
}

bool lz_route_show_sandbox(LzHttpRequest *request, GError **error) {
    LzHandle *sandbox = lz_sandboxes_find(request, error);
    return sandbox && lz_forward_open(request, sandbox, LZ_QUERY, NULL, on_status, error);
}

/* The supervisor knows the policy's limits, and refuses what is above them. */
bool lz_route_extend_sandbox(LzHttpRequest *request, GError **error) {
    const LzField fields[] = {{"limits", LZ_OBJECT(LzLimits, lz_limit_fields), 0, LZ_REQUIRED}, {0}};
    LzHandle *sandbox = lz_sandboxes_find(request, error);
    LzLimits asked = {0};
    if (!sandbox || !lz_http_parse_body(request, request->arena, LZ_OBJECT(LzLimits, fields), &asked, error))
        return false;
    if (memcmp(&asked, &(LzLimits){.idle = asked.idle, .lifetime = asked.lifetime}, sizeof asked) != 0)
        return lz_fail(error, -LZ_FAULT_REQUEST, "limits: only idle and lifetime can be changed");
    return lz_forward_open(request, sandbox, LZ_EXTEND, &(LzExtend){asked.idle, asked.lifetime}, on_status, error);
}

static void answer_once_gone(LzHandle *sandbox, void *request) {
    if (sandbox->state == LZ_HANDLE_GONE)
        lz_http_answer(request, 204, NULL, NULL);
}

bool lz_route_remove_sandbox(LzHttpRequest *request, GError **error) {
    LzHandle *sandbox = lz_sandboxes_find(request, error);
    if (!sandbox)
        return false;
    lz_handle_watch(sandbox, answer_once_gone, request);
    lz_handle_remove(sandbox, NULL);
    return true;
}
