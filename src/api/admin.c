/* The routes for operators, and those for anyone. */
#include "api/admin.h"

#include "daemon/daemon.h"
#include "daemon/metrics.h"
#include "daemon/oversight.h"
#include "events/breaker.h"

#include <string.h>

enum { ANYONE = LZ_STRANGER | LZ_CALLER | LZ_SCRAPER | LZ_ADMIN };

static const char *data;
static int data_fd;

void lz_admin_open(const char *given, int given_fd) {
    data = given;
    data_fd = given_fd;
}

static bool say_healthy(LzHttpRequest *request, GError **error) {
    lz_http_answer_json(request, 200, g_strdup("{\"status\":\"ok\"}\n"));
    return true;
}

static bool say_ready(LzHttpRequest *request, GError **error) {
    return lz_daemon_is_ready(error) && say_healthy(request, error);
}

static bool list_approvals(LzHttpRequest *request, GError **error) {
    lz_http_answer_json(request, 200, lz_approvals_list());
    return true;
}

static bool show_approval(LzHttpRequest *request, GError **error) {
    const char *json = lz_approvals_show(request->id, error);
    if (json)
        lz_http_answer_json(request, 200, g_strconcat(json, "\n", NULL));
    return json;
}

static void on_settled(void *given, bool is_recorded) {
    LzHttpRequest *request = given;
    const LzApproval *decision = request->data;
    if (!is_recorded) {
        lz_http_refuse(request, LZ_FAULT_CONFLICT, "it came too late, or could not be recorded; that is a denial");
        return;
    }
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", request->id);
    lz_writer_string(writer, "decision", decision->allows ? "allow" : "deny");
    lz_writer_string(writer, "by", decision->by);
    lz_writer_object_end(writer);
    lz_http_answer_json(request, 200, lz_writer_finish(writer));
}

static const LzName decisions[] = {{"allow", true}, {"deny", false}, {0}};
static const LzName scopes[] = {{"once", false}, {"sandbox", true}, {0}};
static const LzField decision_fields[] = {
    {"decision", LZ_ENUM(decisions), offsetof(LzApproval, allows), LZ_REQUIRED},
    {"scope", LZ_ENUM(scopes), offsetof(LzApproval, is_for_sandbox), LZ_MAYBE},
    {0},
};

static bool decide(LzHttpRequest *request, GError **error) {
    LzApproval *decision = lz_arena_array(request->arena, LzApproval, 1);
    if (!lz_approvals_show(request->id, error)
        || !lz_http_parse_body(request, request->arena, LZ_OBJECT(LzApproval, decision_fields), decision, error))
        return false;
    decision->by = request->caller;
    decision->on_settled = on_settled;
    decision->data = request;
    request->data = decision;
    return lz_approvals_decide(request->id, decision, error);
}

static bool list_breakers(LzHttpRequest *request, GError **error) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_breakers_write(lz_breakers_list(request->arena, data_fd), NULL, writer);
    lz_http_answer_json(request, 200, lz_writer_finish(writer));
    return true;
}

static bool reset_breaker(LzHttpRequest *request, GError **error) {
    const char *agent = lz_breakers_find(request->arena, data_fd, request->path, error);
    if (!agent)
        (*error)->code = -LZ_FAULT_ABSENT;
    if (!agent || !lz_breakers_reset(data_fd, agent, request->caller, error))
        return false;
    lz_http_answer(request, 204, NULL, NULL);
    return true;
}

static bool switch_observer(LzHttpRequest *request, GError **error) {
    static const LzField fields[] = {{"on", &lz_bool, 0, LZ_REQUIRED}, {0}};
    bool on = false;
    if (!lz_http_parse_body(request, request->arena, LZ_OBJECT(bool, fields), &on, error)
        || !lz_observer_switch(on, error))
        return false;
    lz_http_answer(request, 204, NULL, NULL);
    return true;
}

static bool show_overview(LzHttpRequest *request, GError **error) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_follow_read();
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "user", request->caller);
    lz_writer_bool(writer, "ready", lz_daemon_is_ready(NULL));
    lz_writer_bool(writer, "observer", lz_observer_is_attached());
    lz_approvals_write_ids("approvals", writer);
    lz_overview_write_sandboxes(data, "sandboxes", writer);
    lz_breakers_write(lz_breakers_list(request->arena, data_fd), "breakers", writer);
    lz_writer_number(writer, "escape_attempts", (uint64_t) lz_metric_total(LZ_ESCAPE_ATTEMPTS));
    lz_writer_number(writer, "limit_violations", (uint64_t) lz_metric_total(LZ_LIMIT_VIOLATIONS));
    lz_counts_write_history("history", writer);
    lz_writer_object_end(writer);
    lz_http_answer_json(request, 200, lz_writer_finish(writer));
    return true;
}

static bool show_metrics(LzHttpRequest *request, GError **error) {
    char *text = lz_counts_scrape(data_fd);
    lz_http_answer(request, 200, "text/plain; version=0.0.4; charset=utf-8", g_bytes_new_take(text, strlen(text)));
    return true;
}

const LzRoute lz_admin_routes[] = {
    {"GET", "/v1/approvals", LZ_ADMIN, list_approvals, LZ_BODY_WHOLE},
    {"GET", "/v1/approvals/*", LZ_ADMIN, show_approval, LZ_BODY_WHOLE},
    {"POST", "/v1/approvals/*", LZ_ADMIN, decide, LZ_BODY_WHOLE},
    {"GET", "/v1/breakers", LZ_ADMIN, list_breakers, LZ_BODY_WHOLE},
    {"DELETE", "/v1/breakers/**", LZ_ADMIN, reset_breaker, LZ_BODY_WHOLE},
    {"GET", "/v1/events", LZ_ADMIN, lz_route_events, LZ_BODY_WHOLE},
    {"GET", "/v1/overview", LZ_ADMIN, show_overview, LZ_BODY_WHOLE},
    {"PUT", "/v1/observer", LZ_ADMIN, switch_observer, LZ_BODY_WHOLE},
    {"GET", "/metrics", LZ_ADMIN | LZ_SCRAPER, show_metrics, LZ_BODY_WHOLE},
    {"GET", "/", ANYONE & ~LZ_CALLER, lz_route_console, LZ_BODY_WHOLE},
    {"GET", "/healthz", ANYONE, say_healthy, LZ_BODY_WHOLE},
    {"GET", "/readyz", ANYONE, say_ready, LZ_BODY_WHOLE},
    {"GET", "/openapi.yaml", ANYONE, lz_route_description, LZ_BODY_WHOLE},
    {0},
};
