/* Each request has a connection of its own to the server. Both it and its answer are parsed, and written anew. */
#include "api/ports.h"
#include "base/text.h"

#include <llhttp.h>
#include <string.h>

#define PLAIN_TCP "tcp"

enum { MAX_HEAD = 16 << 10 };

typedef struct {
    LzForward *forward;
    LzPortRequest asked;
    bool is_chunked, has_sent;

    llhttp_t parser;
    size_t head_size;
    const char *name, *value; /* Of the header that is being read. */
    LzPairs headers;
    uint64_t length;
    enum { IN_HEAD, IN_BODY, AT_END } state;
    int64_t uncredited;
} Exchange;

/* ---- Reading the answer. Its body waits in the forward's output until ours has begun ---- */

static int extend(Exchange *exchange, const char **text, const char *more, size_t size) {
    if (exchange->state != IN_HEAD) /* Trailers are dropped. */
        return 0;
    *text = lz_arena_printf(exchange->forward->request->arena, "%s%.*s", *text ? *text : "", (int) size, more);
    exchange->head_size += strlen(*text) + 1;
    return exchange->head_size > MAX_HEAD ? HPE_USER : 0;
}

static int on_name(llhttp_t *parser, const char *text, size_t size) {
    return extend(parser->data, &((Exchange *) parser->data)->name, text, size);
}

static int on_value(llhttp_t *parser, const char *text, size_t size) {
    return extend(parser->data, &((Exchange *) parser->data)->value, text, size);
}

static int on_header(llhttp_t *parser) {
    Exchange *exchange = parser->data;
    if (exchange->name && exchange->value)
        lz_list_append(exchange->forward->request->arena, exchange->headers,
                       ((LzPair){exchange->name, exchange->value}));
    exchange->name = exchange->value = NULL;
    return 0;
}

static int on_head_end(llhttp_t *parser) {
    enum { HAS_NO_BODY = 1 };
    Exchange *exchange = parser->data;
    if (parser->status_code < 200 && parser->status_code != 101) { /* The real one is yet to come. */
        exchange->headers = (LzPairs){0};
        return HAS_NO_BODY;
    }
    exchange->state = IN_BODY;
    exchange->length = parser->flags & F_CONTENT_LENGTH ? parser->content_length : LZ_UNKNOWN_SIZE;
    bool is_empty = g_str_equal(lz_http_method(exchange->forward->request), "HEAD") || parser->status_code == 101
        || parser->status_code == 204 || parser->status_code == 304;
    return is_empty ? HAS_NO_BODY : 0;
}

static int on_body(llhttp_t *parser, const char *data, size_t size) {
    const LzForward *forward = ((Exchange *) parser->data)->forward;
    if (lz_http_has_begun(forward->request))
        lz_http_write(forward->request, data, size);
    else
        g_byte_array_append(forward->output[STDOUT_FILENO], (const guint8 *) data, (guint) size);
    return 0;
}

static int on_complete(llhttp_t *parser) {
    Exchange *exchange = parser->data;
    if (exchange->state == IN_HEAD)
        return 0;
    exchange->state = AT_END;
    return HPE_PAUSED;
}

/* ---- Passing it on ---- */

static void give_credit(LzHttpRequest *request, size_t unused) {
    LzForward *forward = request->data;
    Exchange *exchange = forward->data;
    int64_t free_now = exchange->uncredited - (int64_t) (lz_http_queued(request) + forward->output[STDOUT_FILENO]->len);
    if (free_now < LZ_WINDOW / 4)
        return;
    exchange->uncredited -= free_now;
    lz_channel_send_number(&forward->channel, LZ_CREDIT, free_now);
}

static void set_headers(const Exchange *exchange) {
    LzHttpRequest *request = exchange->forward->request;
    LzPairs passed = lz_port_filter_answer(request->arena, &exchange->asked, exchange->headers);
    LZ_EACH (header, passed)
        lz_http_set_header(request, header->key, header->value);
}

static void pass_on(Exchange *exchange) {
    LzForward *forward = exchange->forward;
    LzHttpRequest *request = forward->request;
    GByteArray *body = forward->output[STDOUT_FILENO];
    if (exchange->has_sent && exchange->state != IN_HEAD && !lz_http_has_begun(request)) {
        set_headers(exchange);
        lz_http_begin_sized(request, exchange->parser.status_code, exchange->length);
        lz_http_write(request, body->data, body->len);
        g_byte_array_set_size(body, 0);
    }
    if (exchange->state == AT_END && lz_http_has_begun(request))
        lz_http_end(lz_forward_close(forward));
    else
        give_credit(request, 0);
}

static void end_body(LzForward *forward) {
    Exchange *exchange = forward->data;
    exchange->has_sent = true;
    pass_on(exchange);
}

static void end_dropped_body(LzHttpRequest *request) {
    end_body(request->data);
}

/* A server that has answered reads no more, and we cannot answer before the body has ended. */
static void drop_rest_of_body(Exchange *exchange) {
    LzForward *forward = exchange->forward;
    lz_channel_close(&forward->channel);
    if (forward->upload != LZ_UPLOAD_RECEIVING)
        return end_body(forward);
    forward->request->on_body = NULL;
    forward->request->on_body_end = end_dropped_body;
    lz_http_resume_body(forward->request);
}

static void switch_protocols(Exchange *exchange, LzBytes bytes) {
    const char *protocol = lz_http_header(exchange->forward->request, "Upgrade"),
               *rest = llhttp_get_error_pos(&exchange->parser);
    LzBytes early = {rest, (size_t) ((const char *) bytes.data + bytes.size - rest)};
    if (!protocol || !exchange->has_sent)
        return lz_forward_refuse(exchange->forward, LZ_FAULT_UNREACHABLE, "the server has switched protocols unasked");
    set_headers(exchange);
    lz_channel_send_number(&exchange->forward->channel, LZ_CREDIT, exchange->uncredited - (int64_t) early.size);
    lz_port_open_tunnel(exchange->forward, protocol, early);
}

static void on_frame(LzForward *forward, const LzFrame *frame) {
    Exchange *exchange = forward->data;
    LzBytes bytes = frame->type == LZ_STDOUT ? frame->message.bytes : (LzBytes){0};
    bool is_end = frame->type == LZ_END_INPUT || frame->type == LZ_DONE;
    if (!bytes.size && !is_end)
        return;
    exchange->uncredited += (int64_t) bytes.size;
    llhttp_errno_t result =
        is_end ? llhttp_finish(&exchange->parser) : llhttp_execute(&exchange->parser, bytes.data, bytes.size);
    if (exchange->state == AT_END && exchange->parser.status_code == 101)
        switch_protocols(exchange, bytes);
    else if (exchange->state == AT_END)
        drop_rest_of_body(exchange);
    else if (result == HPE_OK && !is_end)
        pass_on(exchange);
    else
        lz_forward_refuse(forward, LZ_FAULT_UNREACHABLE,
                          is_end ? "the server hung up before it had answered"
                                 : "the server's answer is not HTTP, or its head is over 16 KiB");
}

/* ---- The request ---- */

static void send_chunk(LzHttpRequest *request, const void *data, size_t size) {
    g_autoptr(GString) chunk = g_string_new(NULL);
    g_string_printf(chunk, "%zx\r\n", size);
    g_string_append(g_string_append_len(chunk, data, (gssize) size), "\r\n");
    lz_forward_send(request->data, chunk->str, chunk->len);
}

static void on_body_sent(LzForward *forward) {
    Exchange *exchange = forward->data;
    if (!exchange->is_chunked)
        return end_body(forward);
    exchange->is_chunked = false;
    send_chunk(forward->request, "", 0);
    lz_forward_end(forward);
}

static void send_request(Exchange *exchange) {
    LzForward *forward = exchange->forward;
    LzHttpRequest *request = forward->request;
    const char *length = lz_http_header(request, "Content-Length");
    g_autoptr(GString) head = g_string_new(NULL);
    exchange->is_chunked = lz_http_header(request, "Transfer-Encoding");
    g_string_printf(head, "%s %s HTTP/1.1\r\n", lz_http_method(request), exchange->asked.target);
    lz_port_write_headers(&exchange->asked, head);
    if (length)
        g_string_append_printf(head, "Content-Length: %s\r\n", length);
    g_string_append(head, exchange->is_chunked ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    lz_forward_body(forward, on_body_sent);
    lz_forward_send(forward, head->str, head->len);
    if (exchange->is_chunked)
        request->on_body = send_chunk;
    request->on_written = give_credit;
}

static void on_connected(LzForward *forward, const LzFrame *frame) {
    if (frame->type == LZ_STARTED)
        lz_port_open_tunnel(forward, PLAIN_TCP, (LzBytes){0});
    else if (frame->type == LZ_DONE)
        lz_forward_refuse(forward, LZ_FAULT_UNREACHABLE, "the connection was cancelled");
}

/* What follows "/v1/sandboxes/ID/ports/PORT". */
static const char *find_target(const LzHttpRequest *request) {
    const char *rest = strstr(lz_http_target(request), "/ports/") + strlen("/ports/");
    rest += strcspn(rest, "/?");
    return *rest == '/' ? rest : lz_arena_printf(request->arena, "/%s", rest);
}

static bool wants(const LzHttpRequest *request, const char *protocol) {
    const char *given = lz_http_header(request, "Upgrade");
    return given && g_ascii_strcasecmp(given, protocol) == 0;
}

bool lz_route_port(LzHttpRequest *request, GError **error) {
    static const llhttp_settings_t settings = {.on_header_field = on_name,
                                               .on_header_value = on_value,
                                               .on_header_value_complete = on_header,
                                               .on_headers_complete = on_head_end,
                                               .on_body = on_body,
                                               .on_message_complete = on_complete};
    LzStart start = {.operation = LZ_OP_CONNECT};
    if (!lz_text_signed(request->process, 1, UINT16_MAX, &start.port))
        return lz_fail(error, -LZ_FAULT_REQUEST, "a port is a number from 1 to %d", UINT16_MAX);
    if (lz_http_header(request, "Upgrade") && lz_http_has_body(request))
        return lz_fail(error, -LZ_FAULT_REQUEST, "a request for an upgrade has no body");
    lz_http_set_watching(request);
    if (wants(request, LZ_UPGRADE_PROTOCOL))
        return lz_exec_upgrade(request, &start, error);
    LzForward *forward =
        lz_forward_open(request, LZ_START, &start, wants(request, PLAIN_TCP) ? on_connected : on_frame, error);
    if (!forward || wants(request, PLAIN_TCP))
        return forward;
    Exchange *exchange = forward->data = lz_arena_array(request->arena, Exchange, 1);
    exchange->forward = forward;
    exchange->asked = (LzPortRequest){
        lz_arena_printf(request->arena, "/v1/sandboxes/%s/ports/%u", forward->sandbox->id, (unsigned) start.port),
        (unsigned) start.port, find_target(request), lz_http_headers(request), lz_caller_find_token(request)};
    llhttp_init(&exchange->parser, HTTP_RESPONSE, &settings);
    exchange->parser.data = exchange;
    send_request(exchange);
    return true;
}
