#include "api/ports.h"

#include <glib-unix.h>
#include <string.h>

/* What follows a 101 must fit the smallest of pipes. */
enum { MAX_HEAD = 16 << 10, SMALL_PIECE = 4096 };

/* ---- Parsing ---- */

static int extend(LzPortCall *call, const char **text, const char *more, size_t size) {
    if (call->state != LZ_PORT_IN_HEAD) /* Trailers are dropped. */
        return 0;
    *text = lz_arena_printf(call->request->arena, "%s%.*s", *text ? *text : "", (int) size, more);
    call->head_size += strlen(*text) + 1;
    return call->head_size > MAX_HEAD ? HPE_USER : 0;
}

static int on_name(llhttp_t *parser, const char *text, size_t size) {
    return extend(parser->data, &((LzPortCall *) parser->data)->name, text, size);
}

static int on_value(llhttp_t *parser, const char *text, size_t size) {
    return extend(parser->data, &((LzPortCall *) parser->data)->value, text, size);
}

static int on_header(llhttp_t *parser) {
    LzPortCall *call = parser->data;
    if (call->name && call->value)
        lz_list_append(call->request->arena, call->headers, ((LzPair){call->name, call->value}));
    call->name = call->value = NULL;
    return 0;
}

static int on_head_end(llhttp_t *parser) {
    enum { HAS_NO_BODY = 1 };
    LzPortCall *call = parser->data;
    if (parser->status_code < 200 && parser->status_code != 101) { /* The real one is yet to come. */
        call->headers = (LzPairs){0};
        return HAS_NO_BODY;
    }
    call->state = LZ_PORT_IN_BODY;
    call->length = parser->flags & F_CONTENT_LENGTH ? parser->content_length : LZ_UNKNOWN_SIZE;
    bool is_empty = g_str_equal(lz_http_method(call->request), "HEAD") || parser->status_code == 101
        || parser->status_code == 204 || parser->status_code == 304;
    return is_empty ? HAS_NO_BODY : 0;
}

static int on_body(llhttp_t *parser, const char *data, size_t size) {
    LzPortCall *call = parser->data;
    call->bytes_without_body = 0;
    g_byte_array_append(call->held, (const guint8 *) data, (guint) size);
    return 0;
}

static int on_complete(llhttp_t *parser) {
    LzPortCall *call = parser->data;
    if (call->state == LZ_PORT_IN_HEAD)
        return 0;
    call->state = LZ_PORT_AT_END;
    return HPE_PAUSED;
}

/* ---- Passing it on ---- */

static gboolean on_readable(int fd, GIOCondition condition, void *data);

/* With no room in the API's buffers, it goes on in the smallest of pieces. */
static size_t choose_piece(LzPortCall *call) {
    return call->state != LZ_PORT_IN_HEAD && lz_http_has_room(call->request, call->held->len + LZ_MAX_QUEUED)
        ? LZ_MAX_QUEUED
        : SMALL_PIECE;
}

/* It is read only as fast as the caller reads. */
static void pace(LzPortCall *call) {
    size_t waiting = lz_http_queued(call->request) + call->held->len;
    if (call->state == LZ_PORT_AT_END || waiting >= choose_piece(call))
        g_clear_handle_id(&call->read_watch, g_source_remove);
    else if (!call->read_watch)
        call->read_watch = g_unix_fd_add(call->fd, G_IO_IN, on_readable, call);
}

static void on_written(LzHttpRequest *request, size_t size) {
    pace(request->data);
}

static void begin_answer(LzPortCall *call) {
    LzPairs passed = lz_port_filter_answer(call->request->arena, &call->asked, call->headers);
    LZ_EACH (header, passed)
        lz_http_set_header(call->request, header->key, header->value);
    if (call->parser.status_code != 101)
        lz_http_begin_sized(call->request, call->parser.status_code, call->length);
}

void lz_port_pass_answer(LzPortCall *call) {
    const char *protocol = lz_http_header(call->request, "Upgrade");
    bool may_begin = call->has_body_ended && call->state != LZ_PORT_IN_HEAD;
    if (may_begin && call->parser.status_code == 101 && !protocol)
        return lz_port_call_refuse(call, "the server has switched protocols unasked");
    if (may_begin && !lz_http_has_begun(call->request))
        begin_answer(call);
    if (lz_http_has_begun(call->request)) {
        lz_http_write(call->request, call->held->data, call->held->len);
        g_byte_array_unref(call->held);
        call->held = g_byte_array_new();
    }
    pace(call);
    if (may_begin && call->parser.status_code == 101)
        lz_port_call_upgrade(call, protocol);
    else if (may_begin && call->state == LZ_PORT_AT_END)
        lz_http_end(lz_port_call_close(call));
}

static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    static char buffer[LZ_MAX_QUEUED];
    LzPortCall *call = data;
    ssize_t size = read(fd, buffer, choose_piece(call));
    if (size < 0 && errno == EAGAIN)
        return G_SOURCE_CONTINUE;
    call->bytes_without_body += (size_t) MAX(size, 0);
    llhttp_errno_t result = size > 0 ? llhttp_execute(&call->parser, buffer, (size_t) size)
        : size                       ? HPE_INTERNAL
                                     : llhttp_finish(&call->parser);
    if (call->state == LZ_PORT_AT_END && call->parser.status_code == 101) {
        const char *rest = llhttp_get_error_pos(&call->parser);
        g_byte_array_append(call->held, (const guint8 *) rest, (guint) (buffer + size - rest));
    }
    if (call->state == LZ_PORT_AT_END && call->unsent->len)
        lz_port_drop_request(call);
    if (call->state == LZ_PORT_AT_END
        || (size > 0 && result == HPE_OK && call->bytes_without_body <= 2 * (size_t) MAX_HEAD))
        lz_port_pass_answer(call);
    else
        lz_port_call_refuse(call,
                            size > 0 ? "the server's answer is not HTTP, or its head is over 16 KiB"
                                     : "the server hung up before it had answered");
    return G_SOURCE_CONTINUE;
}

void lz_port_read_answer(LzPortCall *call) {
    static const llhttp_settings_t settings = {.on_header_field = on_name,
                                               .on_header_value = on_value,
                                               .on_header_value_complete = on_header,
                                               .on_headers_complete = on_head_end,
                                               .on_body = on_body,
                                               .on_message_complete = on_complete};
    llhttp_init(&call->parser, HTTP_RESPONSE, &settings);
    call->parser.data = call;
    call->request->on_written = on_written;
    pace(call);
}
