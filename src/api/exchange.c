/* Answering a request, which may be long after it came. */
#include "api/http.h"

#include <string.h>

static size_t all_held;

void lz_exchange_hold(LzExchange *exchange, size_t size) {
    exchange->held += size;
    all_held += size;
}

void lz_exchange_let_go(LzExchange *exchange) {
    all_held -= exchange->held;
    exchange->held = 0;
}

bool lz_exchanges_have_room(void) {
    return all_held < (size_t) 4 * LZ_MAX_BODY;
}

static void on_sent(SoupServerMessage *message, guint size, LzPeer *peer) {
    lz_peer_allow(peer, size);
}

/* libsoup must not be woken for a connection that it has given up. */
static void wake(LzExchange *exchange) {
    if (exchange->is_paused && !exchange->is_over)
        soup_server_message_unpause(exchange->message);
}

static bool is_streaming(const LzExchange *exchange) {
    return soup_server_message_get_status(exchange->message) != SOUP_STATUS_NONE;
}

void lz_exchange_end(LzExchange *exchange, guint status, const char *type, GBytes *body) {
    SoupServerMessage *message = exchange->message;
    SoupMessageBody *answer = soup_server_message_get_response_body(message);
    if (!is_streaming(exchange)) {
        soup_server_message_set_status(message, status, NULL);
        if (type)
            soup_message_headers_replace(soup_server_message_get_response_headers(message), "Content-Type", type);
    }
    if (body && g_bytes_get_size(body))
        soup_message_body_append_bytes(answer, body);
    soup_message_body_complete(answer);
    if (!exchange->is_over)
        lz_peer_expect(exchange->peer);
    lz_exchange_hold(exchange, body ? g_bytes_get_size(body) : 0);
    g_signal_connect(message, "wrote-body-data", G_CALLBACK(on_sent), exchange->peer);
    wake(exchange);
    g_clear_pointer(&body, g_bytes_unref);
    g_clear_handle_id(&exchange->watch, g_source_remove);
    exchange->on_hangup = exchange->on_caught_up = NULL;
    g_object_unref(message);
}

void lz_exchange_end_json(LzExchange *exchange, guint status, char *text) {
    lz_exchange_end(exchange, status, "application/json", g_bytes_new_take(text, strlen(text)));
}

void lz_exchange_refuse(LzExchange *exchange, LzFault fault, const char *detail) {
    SoupMessageHeaders *headers = soup_server_message_get_response_headers(exchange->message);
    char *text = lz_answer_problem(fault, detail, exchange->retry_after);
    if (fault == LZ_FAULT_BUSY || fault == LZ_FAULT_CLOSING)
        soup_message_headers_replace(headers, "Retry-After",
                                     lz_arena_printf(exchange->arena, "%d", MAX(exchange->retry_after, 1)));
    if (fault == LZ_FAULT_UNKNOWN_CALLER)
        soup_message_headers_replace(headers, "WWW-Authenticate", "Bearer");
    lz_exchange_end(exchange, fault, "application/problem+json", g_bytes_new_take(text, strlen(text)));
}

void lz_exchange_refuse_task(LzExchange *exchange, const LzTask *task) {
    exchange->retry_after = task->retry_after;
    lz_exchange_refuse(exchange, task->fault, task->failure);
}

static void on_line_sent(SoupServerMessage *message, LzExchange *exchange) {
    exchange->lines_unsent -= exchange->lines_unsent > 0;
    if (!exchange->lines_unsent && exchange->on_caught_up)
        exchange->on_caught_up(exchange);
}

void lz_exchange_stream(LzExchange *exchange, const char *type, char *line) {
    SoupServerMessage *message = exchange->message;
    SoupMessageHeaders *headers = soup_server_message_get_response_headers(message);
    if (!is_streaming(exchange)) {
        soup_server_message_set_status(message, SOUP_STATUS_OK, NULL);
        soup_message_headers_replace(headers, "Content-Type", type);
        soup_message_headers_set_encoding(
            headers,
            soup_server_message_get_http_version(message) == SOUP_HTTP_1_0 ? SOUP_ENCODING_EOF : SOUP_ENCODING_CHUNKED);
        soup_message_body_set_accumulate(soup_server_message_get_response_body(message), false);
        g_signal_connect(message, "wrote-chunk", G_CALLBACK(on_line_sent), exchange);
    }
    exchange->lines_unsent++;
    soup_message_body_append_take(soup_server_message_get_response_body(message), (guchar *) line, strlen(line));
    wake(exchange);
}

bool lz_exchange_reaches(const LzExchange *exchange, const char *agent) {
    size_t length = strlen(exchange->caller);
    return exchange->is_operator
        || (agent && g_str_has_prefix(agent, exchange->caller) && (!agent[length] || agent[length] == '/'));
}
