/* Who is asking, and what they may. The socket or port that they came by decides on the side, and no token crosses. */
#include "api/server.h"

#include <string.h>
#include <unistd.h>

static const LzToken *find_token(const LzHttpCall *call) {
    const char *given = lz_http_header(&call->request, "Authorization");
    bool has_bearer = given && g_ascii_strncasecmp(given, "Bearer ", strlen("Bearer ")) == 0;
    return has_bearer ? lz_tokens_find(call->listener->is_admin, given + strlen("Bearer ")) : NULL;
}

void lz_caller_identify(LzHttpCall *call) {
    LzHttpRequest *request = &call->request;
    if (!request->is_remote) {
        request->caller = lz_arena_printf(request->arena, "uid:%u", call->connection->uid);
        request->role = call->listener->is_admin ? LZ_ADMIN : LZ_CALLER;
        request->is_operator = call->connection->uid == geteuid();
        return;
    }
    const LzToken *token = find_token(call);
    if (!token)
        return;
    request->caller = lz_arena_printf(request->arena, "%s", token->name);
    request->role = token->role;
    request->policies = (LzStrings){lz_arena_array(request->arena, const char *, token->policies.count + 1), 0};
    LZ_EACH (name, token->policies)
        request->policies.items[request->policies.count++] = lz_arena_printf(request->arena, "%s", *name);
}

bool lz_caller_is_still_admin(const LzHttpRequest *request) {
    const LzToken *token = find_token(lz_http_call_of(request));
    return !request->is_remote || (token && token->role == LZ_ADMIN);
}

/* A second line of defence, for a proxy in front of us that adds the token for whoever has signed in to it. */
static bool is_from_another_site(const LzHttpRequest *request) {
    const char *origin = lz_http_header(request, "Origin"), *host = origin ? strstr(origin, "://") : NULL;
    return origin && (!host || g_strcmp0(host + strlen("://"), lz_http_header(request, "Host")) != 0);
}

bool lz_caller_may(const LzHttpCall *call, uint32_t roles, GError **error) {
    const LzHttpRequest *request = &call->request;
    bool is_admin_side = call->listener->is_admin;
    if (is_admin_side && is_from_another_site(request))
        return lz_fail(error, -LZ_FAULT_FORBIDDEN, "the request comes from a page of another site");
    if (roles & request->role && (is_admin_side || roles & LZ_CALLER))
        return true;
    if (request->role == LZ_STRANGER)
        return lz_fail(error, -LZ_FAULT_UNKNOWN_CALLER, "a valid bearer token is needed");
    if (!is_admin_side)
        return lz_fail(error, -LZ_FAULT_FORBIDDEN,
                       "this route is only on the admin side: --admin-socket or --admin-listen");
    if (roles & LZ_ADMIN)
        return lz_fail(error, -LZ_FAULT_FORBIDDEN, "this token is only for /metrics");
    return lz_fail(error, -LZ_FAULT_FORBIDDEN, "this route is not on the admin side");
}

bool lz_http_reaches(const LzHttpRequest *request, const char *agent) {
    size_t length = strlen(request->caller);
    return request->is_operator
        || (agent && g_str_has_prefix(agent, request->caller) && (!agent[length] || agent[length] == '/'));
}
