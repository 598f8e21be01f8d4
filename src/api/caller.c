/* Who is asking, and what they may. The socket or port that they came by decides on the side, and no token crosses. */
#include "api/http.h"

#include <string.h>

static const char *header_of(const LzExchange *exchange, const char *name) {
    return soup_message_headers_get_one(soup_server_message_get_request_headers(exchange->message), name);
}

static const LzToken *find_token(const LzExchange *exchange) {
    const char *given = header_of(exchange, "Authorization");
    bool has_bearer = given && g_ascii_strncasecmp(given, "Bearer ", strlen("Bearer ")) == 0;
    return has_bearer ? lz_tokens_find(exchange->peer->door->is_admin, given + strlen("Bearer ")) : NULL;
}

void lz_caller_identify(LzExchange *exchange) {
    const LzPeer *peer = exchange->peer;
    const LzToken *token = peer->door->is_remote ? find_token(exchange) : NULL;
    if (!peer->door->is_remote) {
        exchange->caller = lz_arena_printf(exchange->arena, "uid:%u", peer->uid);
        exchange->role = peer->door->is_admin ? LZ_ADMIN : LZ_CALLER;
        exchange->is_operator = peer->uid == geteuid();
    } else if (token) {
        lz_peer_trust(exchange->peer);
        exchange->caller = lz_arena_printf(exchange->arena, "%s", token->name);
        exchange->role = token->role;
        exchange->policies = (LzStrings){lz_arena_array(exchange->arena, const char *, token->policies.count + 1), 0};
        LZ_EACH (name, token->policies)
            exchange->policies.items[exchange->policies.count++] = lz_arena_printf(exchange->arena, "%s", *name);
    }
}

bool lz_caller_is_still_admin(const LzExchange *exchange) {
    const LzToken *token = find_token(exchange);
    return !exchange->peer->door->is_remote || (token && token->role == LZ_ADMIN);
}

/* A second line of defence, for a proxy in front of us that adds the token for whoever has signed in to it. */
static bool is_from_another_site(const LzExchange *exchange) {
    const char *origin = header_of(exchange, "Origin"), *host = origin ? strstr(origin, "://") : NULL;
    return origin && (!host || g_strcmp0(host + strlen("://"), header_of(exchange, "Host")) != 0);
}

bool lz_caller_may(const LzExchange *exchange, uint32_t roles, GError **error) {
    bool is_admin_side = exchange->peer->door->is_admin;
    if (is_admin_side && is_from_another_site(exchange))
        return lz_fail(error, -LZ_FAULT_FORBIDDEN, "the request comes from a page of another site");
    if (roles & exchange->role && (is_admin_side || roles & LZ_CALLER))
        return true;
    if (exchange->role == LZ_STRANGER)
        return lz_fail(error, -LZ_FAULT_UNKNOWN_CALLER, "a valid bearer token is needed");
    return lz_fail(error, -LZ_FAULT_FORBIDDEN,
                   !is_admin_side         ? "this route is only on the admin side: --admin-socket or --admin-listen"
                       : roles & LZ_ADMIN ? "this token is only for /metrics"
                                          : "this route is not on the admin side");
}
