/* From a request's first line to its route. */
#include "api/admin.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

static unsigned busy;

static bool say_healthy(LzExchange *exchange, GError **error) {
    lz_exchange_end_json(exchange, SOUP_STATUS_OK, g_strdup("{\"status\":\"ok\"}\n"));
    return true;
}

static bool say_ready(LzExchange *exchange, GError **error) {
    return lz_node_is_ready(error) && say_healthy(exchange, error);
}

static bool describe(LzExchange *exchange, GError **error) {
    const char *text = lz_served_find("api/openapi.yaml");
    lz_exchange_end(exchange, SOUP_STATUS_OK, "application/yaml", g_bytes_new_static(text, strlen(text)));
    return true;
}

enum { ANYONE = LZ_STRANGER | LZ_CALLER | LZ_SCRAPER | LZ_ADMIN };

/* In a pattern, * stands for an id and ** for the rest. */
static const struct {
    const char *method, *pattern;
    uint32_t roles;
    LzRoute *route;
} routes[] = {
    {"POST", "/v1/runs", LZ_CALLER, lz_route_run},
    {"GET", "/v1/runs/*", LZ_CALLER, lz_route_get_run},
    {"DELETE", "/v1/runs/*", LZ_CALLER, lz_route_cancel_run},
    {"POST", "/v1/sandboxes", LZ_CALLER, lz_route_create},
    {"GET", "/v1/sandboxes", LZ_CALLER, lz_route_list},
    {"GET", "/v1/sandboxes/*", LZ_CALLER, lz_route_show},
    {"DELETE", "/v1/sandboxes/*", LZ_CALLER, lz_route_remove},
    {"POST", "/v1/sandboxes/*/exec", LZ_CALLER, lz_route_exec},
    {"GET", "/v1/sandboxes/*/files/**", LZ_CALLER, lz_route_get_file},
    {"PUT", "/v1/sandboxes/*/files/**", LZ_CALLER, lz_route_put_file},
    {"GET", "/v1/approvals", LZ_ADMIN, lz_route_approvals},
    {"GET", "/v1/approvals/*", LZ_ADMIN, lz_route_approval},
    {"POST", "/v1/approvals/*", LZ_ADMIN, lz_route_decide},
    {"GET", "/v1/breakers", LZ_ADMIN, lz_route_breakers},
    {"DELETE", "/v1/breakers/**", LZ_ADMIN, lz_route_reset_breaker},
    {"GET", "/v1/events", LZ_ADMIN, lz_route_events},
    {"GET", "/v1/overview", LZ_ADMIN, lz_route_overview},
    {"PUT", "/v1/observer", LZ_ADMIN, lz_route_observer},
    {"GET", "/metrics", LZ_ADMIN | LZ_SCRAPER, lz_route_metrics},
    {"GET", "/", ANYONE & ~LZ_CALLER, lz_route_console},
    {"GET", "/healthz", ANYONE, say_healthy},
    {"GET", "/readyz", ANYONE, say_ready},
    {"GET", "/openapi.yaml", ANYONE, describe},
};

static bool matches(LzExchange *exchange, const char *pattern, const char *path) {
    for (; *pattern; pattern++) {
        bool is_rest = g_str_equal(pattern, "**");
        size_t length = is_rest ? strlen(path) : *pattern == '*' ? strcspn(path, "/") : *pattern == *path;
        const char **part = is_rest ? &exchange->path : &exchange->id;
        if (*pattern == '*'
            && !(*part = lz_arena_keep(exchange->arena, g_uri_unescape_segment(path, path + length, NULL))))
            return false;
        if (is_rest || !length)
            return is_rest;
        path += length;
    }
    return !*path;
}

static const char *path_of(SoupServerMessage *message) {
    return g_uri_get_path(soup_server_message_get_uri(message));
}

static bool route(LzExchange *exchange, GError **error) {
    SoupServerMessage *message = exchange->message;
    const char *method = soup_server_message_get_method(message);
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (!matches(exchange, routes[i].pattern, path_of(message)))
            continue;
        if (!lz_caller_may(exchange, routes[i].roles, error))
            return false;
        if (g_str_equal(routes[i].method, method))
            return (!g_str_equal(method, "POST") || exchange->role == LZ_ADMIN || lz_exchanges_have_room()
                    || lz_fail(error, -LZ_FAULT_BUSY, LZ_NO_ROOM))
                && routes[i].route(exchange, error);
        g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", routes[i].method);
    }
    if (!allowed->len)
        return lz_fail(error, -LZ_FAULT_ABSENT, "there is no such route; GET /openapi.yaml lists them");
    soup_message_headers_replace(soup_server_message_get_response_headers(message), "Allow", allowed->str);
    return lz_fail(error, -LZ_FAULT_METHOD, "this route takes %s", allowed->str);
}

static void hang_up(LzExchange *exchange) {
    g_clear_handle_id(&exchange->watch, g_source_remove);
    void (*on_hangup)(LzExchange *) = g_steal_pointer(&exchange->on_hangup);
    if (on_hangup)
        on_hangup(exchange);
}

static gboolean on_peer_gone(int fd, GIOCondition condition, void *exchange) {
    hang_up(exchange);
    return G_SOURCE_CONTINUE;
}

/* libsoup does not watch a connection while it waits for us. On TCP, to end one's sending looks like hanging up. */
static void on_request(SoupServer *server, SoupServerMessage *message, const char *path, GHashTable *query,
                       void *data) {
    LzExchange *exchange = g_object_get_data(G_OBJECT(message), "exchange");
    SoupMessageBody *body = soup_server_message_get_request_body(message);
    LzPeer *peer = exchange->peer;
    g_autoptr(GError) error = NULL;
    g_object_ref(message);
    lz_peer_relax(peer);
    peer->is_sending = false;
    exchange->body = soup_message_body_get_accumulate(body) ? soup_message_body_flatten(body) : g_bytes_new(NULL, 0);
    exchange->watch = g_unix_fd_add(g_socket_get_fd(peer->socket), peer->door->is_remote ? POLLRDHUP : G_IO_HUP,
                                    on_peer_gone, exchange);
    bool is_known = exchange->caller || !g_str_has_prefix(path_of(message), "/v1");
    bool routed = (!peer->is_refused || lz_fail(&error, -LZ_FAULT_REQUEST, "it has had its answer"))
        && (is_known || lz_fail(&error, -LZ_FAULT_UNKNOWN_CALLER, "a valid bearer token is needed"))
        && route(exchange, &error);
    if (!routed)
        lz_exchange_refuse(exchange, lz_fault_of(error), error->message);
    exchange->is_paused = exchange->watch != 0;
    if (exchange->is_paused && !exchange->lines_unsent) /* With some, libsoup pauses once it has sent them. */
        soup_server_message_pause(message);
}

static void discard_body(SoupServerMessage *message) {
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), false);
    soup_message_body_truncate(soup_server_message_get_request_body(message));
}

static void check_size(LzExchange *exchange, uint64_t size) {
    if (size > LZ_MAX_BODY)
        lz_peer_refuse(exchange->peer, LZ_FAULT_TOO_LARGE, "the body is larger than the limit of 64 MiB");
    else if (!lz_exchanges_have_room())
        lz_peer_refuse(exchange->peer, LZ_FAULT_BUSY, LZ_NO_ROOM);
    if (exchange->peer->is_refused)
        discard_body(exchange->message);
}

static void on_chunk(SoupServerMessage *message, GBytes *chunk, LzExchange *exchange) {
    size_t size = exchange->peer->is_refused || !exchange->caller ? 0 : g_bytes_get_size(chunk);
    lz_exchange_hold(exchange, size);
    lz_peer_allow(exchange->peer, size);
    if (exchange->held > 1 << 20) /* Small ones are served whatever the large ones hold. */
        check_size(exchange, exchange->held);
}

static void on_over(SoupServerMessage *message, LzExchange *exchange) {
    if (exchange->is_over)
        return;
    exchange->is_over = true;
    busy--;
    hang_up(exchange);
}

static void free_exchange(void *data) {
    LzExchange *exchange = data;
    busy -= !exchange->is_over;
    lz_exchange_let_go(exchange);
    g_clear_pointer(&exchange->body, g_bytes_unref);
    g_object_unref(exchange->address);
    lz_arena_free(exchange->arena);
    g_free(exchange);
}

static void on_head(SoupServer *server, SoupServerMessage *message, const char *path, GHashTable *query,
                    void *settings) {
    LzExchange *exchange = g_memdup2(
        &(LzExchange){lz_arena_new(), message, lz_peer_of(message), .settings = settings, .role = LZ_STRANGER},
        sizeof *exchange);
    goffset size = soup_message_headers_get_content_length(soup_server_message_get_request_headers(message));
    busy++;
    exchange->address = g_object_ref(soup_server_message_get_remote_address(message));
    g_object_set_data_full(G_OBJECT(message), "exchange", exchange, free_exchange);
    g_signal_connect(message, "got-chunk", G_CALLBACK(on_chunk), exchange);
    g_signal_connect(message, "finished", G_CALLBACK(on_over), exchange);
    /* libsoup never frees a connection that the caller closes between two requests. */
    soup_message_headers_replace(soup_server_message_get_response_headers(message), "Connection", "close");
    /* It would also repeat a body as often as this asks for it. */
    soup_message_headers_remove(soup_server_message_get_request_headers(message), "Range");
    if (exchange->peer->door->is_admin) {
        soup_message_headers_replace(soup_server_message_get_response_headers(message), "Cache-Control", "no-store");
        soup_message_headers_replace(soup_server_message_get_response_headers(message), "X-Content-Type-Options",
                                     "nosniff");
    }
    lz_caller_identify(exchange);
    if (!exchange->caller)
        discard_body(message);
    if (size > LZ_MAX_BODY)
        check_size(exchange, (uint64_t) size);
}

bool lz_http_open(const LzManagerOptions *settings, GError **error) {
    SoupServer *server = soup_server_new("raw-paths", true, NULL);
    soup_server_add_early_handler(server, NULL, on_head, (void *) settings, NULL);
    soup_server_add_handler(server, NULL, on_request, NULL, NULL);
    return lz_doors_open(settings, server, error);
}

unsigned lz_http_count_busy(void) {
    return busy;
}
