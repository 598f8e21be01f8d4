/* Requests in plain HTTP/1. http-parser finds their fields and their ends. A head goes on only once it is whole. */
#include "egress/inspect.h"

#include <string.h>

typedef struct {
    LzInspector *inspector;
    char *field; /* The name of the header that is being read. */
    size_t field_size;
    unsigned right_hosts, wrong_hosts;
    const char *unchecked; /* Where the framing of a body has been checked up to. */
    bool ended;
} Request;

static size_t trim(const char *text, size_t size) {
    while (size > 0 && g_ascii_isspace(text[size - 1]))
        size--;
    return size;
}

static bool is_word(const char *text, size_t size, const char *word) {
    size = trim(text, size);
    return size == strlen(word) && g_ascii_strncasecmp(text, word, size) == 0;
}

static bool is_our_host(const LzEndpoint *endpoint, const char *text, size_t size) {
    char name[LZ_HOST_SIZE], port[sizeof ":65535"];
    size = trim(text, size);
    const char *colon = memchr(text, ':', size);
    size_t length = colon ? (size_t) (colon - text) : size;
    g_snprintf(port, sizeof port, ":%u", endpoint->port);
    return lz_host_normalize(text, length, name) && g_str_equal(name, endpoint->name)
        && (!colon || is_word(colon, size - length, port));
}

/* A whole URL, as for a proxy, would override Host. */
static int on_url(http_parser *parser, const char *text, size_t size) {
    Request *request = parser->data;
    request->wrong_hosts += parser->method == HTTP_CONNECT || (*text != '/' && !is_word(text, size, "*"));
    return 0;
}

static int on_field(http_parser *parser, const char *text, size_t size) {
    Request *request = parser->data;
    request->field = (char *) text;
    request->field_size = size;
    return memchr(text, ' ', size) || memchr(text, '\t', size);
}

/* We can tell only of the first answer which request it is for. Any other upgrade, such as Java's to HTTP/2, would end
 * our view, and so gets a name that the server does not know. */
static int on_value(http_parser *parser, const char *text, size_t size) {
    Request *request = parser->data;
    LzInspector *inspector = request->inspector;
    if (is_word(request->field, request->field_size, "host"))
        *(is_our_host(inspector->endpoint, text, size) ? &request->right_hosts : &request->wrong_hosts) += 1;
    if (!is_word(request->field, request->field_size, "upgrade"))
        return 0;
    if (is_word(text, size, "websocket") && !inspector->had_request && !inspector->heard_size)
        inspector->upgrading = true;
    else
        *request->field = 'X';
    return 0;
}

static int on_end(http_parser *parser) {
    ((Request *) parser->data)->ended = true;
    http_parser_pause(parser, true);
    return 0;
}

/* Servers differ on a lone CR or LF, and on a header that goes on in the next line. */
static bool has_plain_lines(const char *head, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((head[i] == '\r' && (i + 1 == size || head[i + 1] != '\n'))
            || (head[i] == '\n' && (i == 0 || head[i - 1] != '\r'))
            || (i > 0 && head[i - 1] == '\n' && (head[i] == ' ' || head[i] == '\t')))
            return false;
    return true;
}

/* Returns how much the parser took, or 0 if it refuses. */
static size_t parse(Request *request, const http_parser_settings *settings, size_t size) {
    LzInspector *inspector = request->inspector;
    inspector->http.data = request;
    size_t taken = http_parser_execute(&inspector->http, settings, (const char *) inspector->held->data, size);
    if (HTTP_PARSER_ERRNO(&inspector->http) == HPE_PAUSED)
        http_parser_pause(&inspector->http, false);
    bool parsed = HTTP_PARSER_ERRNO(&inspector->http) == HPE_OK;
    inspector->http.data = NULL;
    inspector->stage = !request->ended ? LZ_STAGE_BODY : inspector->upgrading ? LZ_STAGE_UPGRADE : LZ_STAGE_HEAD;
    if (request->ended)
        http_parser_init(&inspector->http, HTTP_REQUEST);
    return parsed ? taken : 0;
}

/* Its size with the empty line, or 0 so far. What cannot be a head is not waited for. */
static size_t measure_head(LzInspector *inspector) {
    const uint8_t *text = inspector->held->data;
    for (size_t *at = &inspector->searched; *at < MIN(inspector->held->len, LZ_MAX_HELD); ++*at) {
        bool is_odd = (*at == 0 && !g_ascii_isupper(*text)) || (text[*at] == '\n' && text[*at - 1] != '\r');
        if (is_odd || (*at >= 3 && memcmp(text + *at - 3, "\r\n\r\n", 4) == 0))
            return *at + 1;
    }
    return 0;
}

static bool check_head(LzInspector *inspector, GByteArray *out, LzRuling *out_ruling) {
    static const http_parser_settings settings = {
        .on_url = on_url, .on_header_field = on_field, .on_header_value = on_value, .on_message_complete = on_end};
    Request request = {.inspector = inspector};
    size_t size = measure_head(inspector);
    if (!size)
        return false;
    /* HTTP/1.0 has no chunks, and a server may then take them for the next request. */
    if (size < 4 || !has_plain_lines((const char *) inspector->held->data, size)
        || parse(&request, &settings, size) != size
        || (!request.ended && inspector->http.flags & F_CHUNKED && inspector->http.http_minor != 1))
        *out_ruling = LZ_EGRESS_MALFORMED;
    else if (request.right_hosts != 1 || request.wrong_hosts)
        *out_ruling = LZ_EGRESS_WRONG_HOST;
    else
        lz_inspector_release(inspector, size, out);
    inspector->had_request = true;
    inspector->last_framing = '\n';
    return true;
}

static int refuse_trailer(http_parser *parser, const char *text, size_t size) {
    return 1;
}

/* http-parser takes almost anything between chunks, and servers differ on that. We take hex digits and CRLF. */
static bool check_framing(Request *request, const char *end) {
    for (char *last = &request->inspector->last_framing; request->unchecked < end; *last = *request->unchecked++) {
        char next = *request->unchecked;
        if (*last == '\r' ? next != '\n' : next != '\r' && !(*last && g_ascii_isxdigit(next)))
            return false;
    }
    return true;
}

static int on_data(http_parser *parser, const char *text, size_t size) {
    Request *request = parser->data;
    if (!check_framing(request, text))
        return 1;
    request->unchecked = text + size;
    request->inspector->last_framing = '\0';
    return 0;
}

bool lz_http_step(LzInspector *inspector, GByteArray *out, LzRuling *out_ruling) {
    static const http_parser_settings of_body = {
        .on_header_field = refuse_trailer, .on_body = on_data, .on_message_complete = on_end};
    const char *text = (const char *) inspector->held->data;
    if (inspector->stage == LZ_STAGE_HEAD)
        return check_head(inspector, out, out_ruling);
    Request request = {inspector, .unchecked = text};
    size_t taken = parse(&request, &of_body, inspector->held->len);
    if (taken && check_framing(&request, text + taken))
        lz_inspector_release(inspector, taken, out);
    else
        *out_ruling = LZ_EGRESS_MALFORMED;
    return true;
}
