#include "egress/inspect.h"

#include <string.h>

#define SWITCHING "HTTP/1.1 101"
enum { TLS_HANDSHAKE = 22, TLS_MAJOR = 3, MAX_METHOD = 32, HTTP_PORT = 80, HTTPS_PORT = 443 };

void lz_inspector_init(LzInspector *inspector, const LzEndpoint *endpoint) {
    /* A rule for an address has no name to hold the workload to. */
    *inspector = (LzInspector){endpoint, .stage = *endpoint->name ? LZ_STAGE_FIRST_LINE : LZ_STAGE_OPAQUE,
                               .held = g_byte_array_new()};
    http_parser_init(&inspector->http, HTTP_REQUEST);
}

void lz_inspector_clear(LzInspector *inspector) {
    g_byte_array_unref(inspector->held);
}

static void pass_on(LzInspector *inspector, size_t size, GByteArray *out) {
    if (size > inspector->sent)
        g_byte_array_append(out, inspector->held->data + inspector->sent, (guint) (size - inspector->sent));
    inspector->sent = MAX(inspector->sent, size);
}

void lz_inspector_release(LzInspector *inspector, size_t size, GByteArray *out) {
    pass_on(inspector, size, out);
    g_byte_array_remove_range(inspector->held, 0, (guint) size);
    inspector->sent -= size;
    inspector->searched = 0;
}

/* What a lenient server might take for a request: a word, and then " /" or, later in the line, " HTTP/". */
static LzStage read_first_line(const char *text, size_t size) {
    size_t start = 0, at = 0;
    while (start < size && g_ascii_isspace(text[start]))
        start++;
    for (at = start; at < size && !g_ascii_isspace(text[at]); at++)
        if (!g_ascii_isgraph(text[at]) || at - start == MAX_METHOD)
            return LZ_STAGE_OPAQUE;
    if (at + 1 < size && text[at] == ' ' && text[at + 1] == '/')
        return LZ_STAGE_HEAD;
    for (; at < size && text[at] != '\n'; at++)
        if (g_ascii_isspace(text[at]) && size - at > strlen("HTTP/")
            && !g_ascii_strncasecmp(text + at + 1, "HTTP/", strlen("HTTP/")))
            return LZ_STAGE_HEAD;
    return at < size ? LZ_STAGE_OPAQUE : LZ_STAGE_FIRST_LINE;
}

/* Another protocol may wait for an answer before it ends its line, so that goes on as it comes. A server does nothing
 * with the start of a request. On the web's own ports there is no other protocol. */
static bool find_protocol(LzInspector *inspector, GByteArray *out) {
    const GByteArray *held = inspector->held;
    bool is_web = inspector->endpoint->port == HTTP_PORT || inspector->endpoint->port == HTTPS_PORT;
    if (held->data[0] == TLS_HANDSHAKE && held->len == 1)
        return false;
    inspector->stage = held->data[0] == TLS_HANDSHAKE && held->data[1] <= TLS_MAJOR ? LZ_STAGE_HELLO
        : is_web                                                                    ? LZ_STAGE_HEAD
                 : read_first_line((const char *) held->data, MIN(held->len, LZ_MAX_HELD));
    if (inspector->stage == LZ_STAGE_FIRST_LINE)
        pass_on(inspector, MIN(held->len, LZ_MAX_HELD), out);
    return inspector->stage != LZ_STAGE_FIRST_LINE;
}

static bool check_hello(LzInspector *inspector, GByteArray *out, LzRuling *out_ruling) {
    const GByteArray *held = inspector->held;
    LzRuling ruling = LZ_EGRESS_ALLOWED;
    size_t size = lz_hello_check(held->data, MIN(held->len, LZ_MAX_HELD), inspector->endpoint->name,
                                 inspector->had_request, &ruling);
    if (!size || (*out_ruling = ruling) != LZ_EGRESS_ALLOWED)
        return false;
    lz_inspector_release(inspector, size, out);
    inspector->stage = inspector->had_request ? LZ_STAGE_OPAQUE : LZ_STAGE_GREETED;
    inspector->had_request = true;
    return true;
}

static LzStage follow_answer(LzInspector *inspector) {
    inspector->upgrading = false;
    if (inspector->stage == LZ_STAGE_GREETED)
        return lz_hello_is_asked_again(inspector->heard) ? LZ_STAGE_HELLO : LZ_STAGE_OPAQUE;
    return memcmp(inspector->heard, SWITCHING, strlen(SWITCHING)) == 0 ? LZ_STAGE_OPAQUE : LZ_STAGE_HEAD;
}

static bool step(LzInspector *inspector, GByteArray *out, LzRuling *out_ruling) {
    if (lz_inspector_awaits_server(inspector) && !lz_inspector_is_listening(inspector))
        inspector->stage = follow_answer(inspector);
    if (lz_inspector_awaits_server(inspector) || inspector->held->len == 0)
        return false;
    switch (inspector->stage) {
    case LZ_STAGE_FIRST_LINE:
        return find_protocol(inspector, out);
    case LZ_STAGE_HELLO:
        return check_hello(inspector, out, out_ruling);
    case LZ_STAGE_OPAQUE:
        lz_inspector_release(inspector, inspector->held->len, out);
        return true;
    default:
        return lz_http_step(inspector, out, out_ruling);
    }
}

LzRuling lz_inspector_take(LzInspector *inspector, const uint8_t *data, size_t size, GByteArray *out) {
    LzRuling ruling = LZ_EGRESS_ALLOWED;
    g_byte_array_append(inspector->held, data, (guint) size);
    while (ruling == LZ_EGRESS_ALLOWED && step(inspector, out, &ruling))
        continue;
    return ruling == LZ_EGRESS_ALLOWED && inspector->held->len >= LZ_MAX_HELD ? LZ_EGRESS_MALFORMED : ruling;
}

bool lz_inspector_is_listening(const LzInspector *inspector) {
    return inspector->stage != LZ_STAGE_OPAQUE && inspector->heard_size < sizeof inspector->heard;
}

bool lz_inspector_awaits_server(const LzInspector *inspector) {
    return inspector->stage == LZ_STAGE_GREETED || inspector->stage == LZ_STAGE_UPGRADE;
}

void lz_inspector_hear(LzInspector *inspector, const uint8_t *data, size_t size) {
    for (size_t i = 0; i < size && lz_inspector_is_listening(inspector); i++)
        inspector->heard[inspector->heard_size++] = data[i];
}
