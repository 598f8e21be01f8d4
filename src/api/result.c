/* A result's JSON. It may be hundreds of megabytes, so it is never there whole: each reader gets it in pieces as it
 * reads, and the loop makes one piece in a turn. */
#include "api/execution.h"

#include <string.h>

/* A multiple of three, so that pieces of base64 can be joined. The second is how much of an output is scanned at once.
 */
enum { PIECE = 60 << 10, SCAN = 256 << 10 };

typedef enum { RAW, TEXT, BASE64 } Encoding;

typedef struct {
    Encoding kind;
    LzBytes bytes;
} Part;

/* Counted by g_rc_box. */
struct LzResult {
    LzArena *arena;
    char *head;
    const char *files_error;
    GByteArray *output[STDERR_FILENO + 1];
    LzTextScan scans[STDERR_FILENO + 1];
    GArray *files;
    GArray *parts; /* Empty until both outputs have been scanned. */
    size_t size;
    unsigned readers;
    LzHolding holding; /* Open while it has readers. */
};

typedef struct {
    LzResult *result;
    LzHttpRequest *request;
    guint part;
    size_t offset;
    GList link; /* Among those that want a piece. */
} Reader;

static GQueue wanting;
static guint source;

LzResult *lz_result_new(LzExecution *execution, const char *id, LzHolding *holding) {
    LzResult *result = g_rc_box_new0(LzResult);
    result->size = lz_execution_gathered(execution);
    result->arena = g_steal_pointer(&execution->fetched_arena);
    result->head = lz_answer_head(execution, id);
    result->files_error = execution->fault ? lz_arena_printf(result->arena, "%s", execution->failure) : NULL;
    result->files = g_array_ref(execution->fetched);
    result->parts = g_array_new(false, false, sizeof(Part));
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        result->output[stream] = g_byte_array_ref(execution->output[stream]);
    lz_holding_hand_over(holding, &result->holding);
    lz_holding_set(&result->holding, result->size);
    return result;
}

size_t lz_result_size(const LzResult *result) {
    return result->size + strlen(result->head);
}

static void clear(void *data) {
    LzResult *result = data;
    lz_holding_close(&result->holding);
    g_byte_array_unref(result->output[STDOUT_FILENO]);
    g_byte_array_unref(result->output[STDERR_FILENO]);
    g_array_unref(result->files);
    g_array_unref(result->parts);
    g_free(result->head);
    lz_arena_free(result->arena);
}

void lz_result_release(LzResult *result) {
    g_rc_box_release_full(result, clear);
}

static void add(LzResult *result, Part part) {
    g_array_append_val(result->parts, part);
}

static void add_text(LzResult *result, Encoding kind, const char *text) {
    add(result, (Part){kind, {text, strlen(text)}});
}

/* Each part but the last leaves a string open, for the next to close. */
static void list_parts(LzResult *result) {
    static const char *const keys[][2] = {
        [STDOUT_FILENO] = {",\"stdout\":\"", "\",\"stdout_base64\":\""},
        [STDERR_FILENO] = {"\",\"stderr\":\"", "\",\"stderr_base64\":\""},
    };
    add(result, (Part){RAW, {result->head, strlen(result->head) - strlen("}\n")}});
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        LzBytes bytes = {result->output[stream]->data, result->output[stream]->len};
        bool is_text = lz_answer_is_text(&result->scans[stream]);
        add_text(result, RAW, keys[stream][0]);
        add(result, (Part){TEXT, {bytes.data, is_text ? bytes.size : MIN(bytes.size, LZ_SHOWN_OF_BYTES)}});
        if (is_text)
            continue;
        add_text(result, RAW, keys[stream][1]);
        add(result, (Part){BASE64, bytes});
    }
    add_text(result, RAW, "\",\"files\":{");
    for (guint i = 0; i < result->files->len; i++) {
        const LzWorkspaceFile *file = &g_array_index(result->files, LzWorkspaceFile, i);
        add_text(result, RAW, i ? "\",\"" : "\"");
        add_text(result, TEXT, file->name);
        add_text(result, RAW, "\":\"");
        add(result, (Part){BASE64, file->content});
    }
    add_text(result, RAW, result->files->len ? "\"}" : "}");
    if (result->files_error) {
        add_text(result, RAW, ",\"files_error\":\"");
        add_text(result, TEXT, result->files_error);
    }
    add_text(result, RAW, result->files_error ? "\"}\n" : "}\n");
}

static void scan_some(LzResult *result) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        LzBytes bytes = {result->output[stream]->data, result->output[stream]->len};
        if (result->scans[stream].size < bytes.size)
            return lz_answer_scan(&result->scans[stream], bytes, SCAN);
    }
    list_parts(result);
}

static void append_escaped(GString *out, LzBytes text) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_text(writer, NULL, text.data, (gssize) text.size);
    g_autofree char *quoted = lz_writer_finish(writer);
    g_string_append_len(out, quoted + 1, (gssize) (strlen(quoted) - strlen("\"\"\n")));
}

static void append_piece(Reader *reader, GString *out) {
    const Part *part = &g_array_index(reader->result->parts, Part, reader->part);
    size_t left = part->bytes.size - reader->offset;
    LzBytes piece = {left ? (const char *) part->bytes.data + reader->offset : "", MIN(left, PIECE)};
    if (part->kind == TEXT && piece.size < left)
        piece.size = lz_answer_count_whole(piece.data, piece.size);
    g_autofree char *base64 = part->kind == BASE64 ? g_base64_encode(piece.data, piece.size) : NULL;
    if (part->kind == TEXT)
        append_escaped(out, piece);
    else
        g_string_append_len(out, base64 ? base64 : piece.data, base64 ? -1 : (gssize) piece.size);
    reader->part += piece.size == left;
    reader->offset = piece.size == left ? 0 : reader->offset + piece.size;
}

static bool is_at_end(const Reader *reader) {
    return reader->part && reader->part == reader->result->parts->len;
}

static void advance(Reader *reader, GString *out) {
    if (reader->result->parts->len)
        append_piece(reader, out);
    else
        scan_some(reader->result);
}

static LzHttpRequest *close_reader(Reader *reader) {
    if (reader->link.data)
        g_queue_unlink(&wanting, &reader->link);
    if (--reader->result->readers == 0)
        lz_holding_close(&reader->result->holding);
    lz_result_release(reader->result);
    return reader->request;
}

static void ask_for_piece(LzHttpRequest *request, size_t unused);

static gboolean make_piece(void *unused) {
    const GList *first = g_queue_pop_head_link(&wanting);
    if (!first) {
        source = 0;
        return G_SOURCE_REMOVE;
    }
    Reader *reader = first->data;
    g_autoptr(GString) text = g_string_new(NULL);
    reader->link.data = NULL;
    do
        advance(reader, text);
    while (text->len && text->len < PIECE / 2 && !is_at_end(reader));
    if (!lz_http_queued(reader->request)) /* It is the reader that has been waiting. */
        lz_http_await_reader(reader->request);
    lz_http_write(reader->request, text->str, text->len);
    if (is_at_end(reader))
        lz_http_end(close_reader(reader));
    else
        ask_for_piece(reader->request, 0);
    return G_SOURCE_CONTINUE;
}

static void ask_for_piece(LzHttpRequest *request, size_t unused) {
    Reader *reader = request->data;
    if (reader->link.data || lz_http_queued(request) >= PIECE)
        return;
    reader->link = (GList){.data = reader};
    g_queue_push_tail_link(&wanting, &reader->link);
    if (!source)
        source = g_idle_add_full(G_PRIORITY_DEFAULT, make_piece, NULL, NULL);
}

static void on_hangup(LzHttpRequest *request) {
    lz_http_abort(close_reader(request->data));
}

static void answer_whole(LzResult *result, LzHttpRequest *request) {
    Reader reader = {.result = result};
    GString *text = g_string_new(NULL);
    while (!is_at_end(&reader))
        advance(&reader, text);
    lz_holding_close(&result->holding);
    lz_http_answer(request, 200, "application/json", g_string_free_to_bytes(text));
}

void lz_result_send(LzResult *result, LzHttpRequest *request) {
    if (!lz_http_has_begun(request) && result->size <= PIECE)
        return answer_whole(result, request);
    if (!lz_http_has_begun(request))
        lz_http_begin(request, 200, "application/json");
    if (!result->holding.account) { /* It has been kept. */
        lz_holding_open(&result->holding, LZ_FOR_OUTPUT, request->caller);
        lz_holding_set(&result->holding, result->size);
    }
    Reader *reader = lz_arena_array(request->arena, Reader, 1);
    *reader = (Reader){g_rc_box_acquire(result), .request = request};
    result->readers++;
    request->data = reader;
    request->on_written = ask_for_piece;
    request->on_hangup = on_hangup;
    lz_http_await_reader(request);
    ask_for_piece(request, 0);
}
