/* What a caller may ask for. This only gives the better answer: it is the daemon that decides. */
#include "api/server.h"

#include <string.h>
#include <unistd.h>

const char *lz_caller_find_token(const LzHttpRequest *request) {
    const char *given = lz_http_header(request, "Authorization");
    bool has_bearer = given && g_ascii_strncasecmp(given, "Bearer ", strlen("Bearer ")) == 0;
    return has_bearer ? given + strlen("Bearer ") : NULL;
}

/* A second line of defence, for a proxy in front of us that adds the token for whoever has signed in to it. */
static bool is_from_another_site(const LzHttpRequest *request) {
    const char *origin = lz_http_header(request, "Origin"), *host = origin ? strstr(origin, "://") : NULL;
    return origin && (!host || g_strcmp0(host + strlen("://"), lz_http_header(request, "Host")) != 0);
}

bool lz_caller_may(const LzHttpCall *call, uint32_t roles, GError **error) {
    const LzHttpRequest *request = &call->request;
    bool is_admin_side = call->listener->is_admin;
    if (is_from_another_site(request))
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
