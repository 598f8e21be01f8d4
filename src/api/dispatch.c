/* From a request's head to its route. Each step may have to wait for the daemon, and the body is paused meanwhile:
 *
 *   who is asking -> which route -> a whole body -> a connection to the sandbox -> the route */
#include "api/server.h"

static bool call_route(LzHttpCall *call, GError **error) {
    GBytes *body = call->request.body; /* The route may free the call. */
    call->has_reached_route = true;
    bool is_taken = call->route->function(&call->request, error);
    g_clear_pointer(&body, g_bytes_unref);
    return is_taken;
}

static void on_sandbox(LzAsking *asking, LzFrame *frame) {
    g_autoptr(GError) error = NULL;
    LzHttpCall *call = asking->data;
    if (frame->type != LZ_STATUS)
        return lz_relay_refusal(&call->request, &frame->message.refusal);
    lz_use_connect(&call->request.use, frame);
    lz_holding_open(&call->holding, LZ_FOR_OUTPUT, frame->message.status.agent);
    lz_http_resume_body(&call->request);
    if (!call_route(call, &error))
        lz_http_fail(&call->request, error);
}

bool lz_dispatch_request(LzHttpCall *call, GError **error) {
    LzHttpRequest *request = &call->request;
    if (!call->route->use)
        return call_route(call, error);
    request->use.asking = (LzAsking){on_sandbox, .data = call};
    lz_http_pause_body(request);
    return lz_asking_open(&request->use.asking, request,
                          (LzAsk){LZ_ASK_SANDBOX, .id = request->id, .use = call->route->use}, error);
}

static bool find_route(LzHttpCall *call, GError **error) {
    const char *caller = call->request.caller;
    lz_holding_open(&call->holding, LZ_FOR_OUTPUT, caller ? caller : "");
    if (!lz_http_set_caller(call->connection, caller, error) || !lz_router_find(call, call->method, call->url, error))
        return false;
    if (call->route->body == LZ_BODY_STREAMED)
        return lz_dispatch_request(call, error);
    call->gathered = g_byte_array_new();
    if (call->body_left == LZ_UNKNOWN_SIZE)
        return true;
    if (!lz_http_check_size(call->body_left, error))
        return false;
    lz_body_reserve(call, caller ? call->body_left : 0);
    return true;
}

static void on_identity(LzAsking *asking, LzFrame *frame) {
    g_autoptr(GError) error = NULL;
    LzHttpCall *call = asking->data;
    if (frame->type != LZ_IDENTITY)
        return lz_relay_refusal(&call->request, &frame->message.refusal);
    call->request.caller = lz_arena_keep(call->request.arena, g_strdup(frame->message.identity.name));
    call->request.role = frame->message.identity.role;
    lz_http_resume_body(&call->request);
    if (!find_route(call, &error))
        lz_http_fail(&call->request, error);
}

/* What we learn here only chooses the answer. The daemon looks for itself, each time that it is asked. */
bool lz_dispatch_head(LzHttpCall *call, GError **error) {
    LzHttpRequest *request = &call->request;
    if (!request->is_remote) {
        request->caller = lz_arena_printf(request->arena, "uid:%u", call->connection->uid);
        request->role = call->listener->is_admin ? LZ_ADMIN : LZ_CALLER;
    }
    if (!request->is_remote || !lz_caller_find_token(request))
        return find_route(call, error);
    call->identity = (LzAsking){on_identity, .data = call};
    lz_http_pause_body(request);
    return lz_asking_open(&call->identity, request, (LzAsk){.kind = LZ_ASK_WHO}, error);
}
