/* JSON-RPC, a message or a batch to a line. */
#include "base/fd.h"
#include "mcp/mcp.h"
#include "mcp/tools.h"

#include <glib-unix.h>
#include <string.h>

enum { MAX_MESSAGE = 64 << 20, PARSE_ERROR = -32700 };

/* So that a script which sends a few quick calls, and no more, still gets its answers. */
enum { GRACE_MS = 1000 };

typedef struct LzBatch {
    size_t unanswered;
    GString *answers;
} Batch;

static bool has_input_ended, must_end;

static void print(const char *line) {
    must_end |= !lz_fd_write_all(STDOUT_FILENO, line, strlen(line));
}

static void write_id(LzWriter *writer, const char *key, const LzJson *id) {
    if (id && id->kind == LZ_JSON_STRING)
        lz_writer_string(writer, key, id->text);
    else
        lz_writer_raw(writer, key, id && id->kind == LZ_JSON_NUMBER ? id->text : "null");
}

static LzWriter *begin_message(void) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "jsonrpc", "2.0");
    return writer;
}

static char *finish_message(LzWriter *writer) {
    lz_writer_object_end(writer);
    lz_writer_object_end(writer);
    return lz_writer_finish(writer);
}

static LzWriter *begin_answer(const LzReply *reply, const char *key) {
    LzWriter *writer = begin_message();
    write_id(writer, "id", reply->id);
    lz_writer_object(writer, key);
    return writer;
}

LzWriter *lz_reply_begin(const LzReply *reply) {
    LzWriter *writer = begin_answer(reply, "result");
    lz_writer_string(writer, "resultType", reply->is_stateless ? "complete" : NULL);
    return writer;
}

void lz_reply_drop(const LzReply *reply) {
    Batch *batch = reply->batch;
    if (!batch || --batch->unanswered)
        return;
    if (batch->answers->len)
        print(g_string_append(batch->answers, "]\n")->str);
    g_string_free(batch->answers, true);
    g_free(batch);
}

void lz_reply_send(const LzReply *reply, LzWriter *result) {
    g_autofree char *line = finish_message(result);
    if (reply->batch)
        g_string_append_printf(reply->batch->answers, "%c%s", reply->batch->answers->len ? ',' : '[', g_strchomp(line));
    else
        print(line);
    lz_reply_drop(reply);
}

void lz_reply_refuse(const LzReply *reply, int code, const char *message, const char *data_json) {
    g_autofree char *number = g_strdup_printf("%d", code);
    LzWriter *writer = begin_answer(reply, "error");
    lz_writer_raw(writer, "code", number);
    lz_writer_text(writer, "message", message, -1);
    if (data_json)
        lz_writer_raw(writer, "data", data_json);
    lz_reply_send(reply, writer);
}

void lz_mcp_notify_progress(const LzJson *token, unsigned seconds) {
    LzWriter *writer = begin_message();
    lz_writer_string(writer, "method", "notifications/progress");
    lz_writer_object(writer, "params");
    write_id(writer, "progressToken", token);
    lz_writer_number(writer, "progress", seconds);
    g_autofree char *line = finish_message(writer);
    print(line);
}

static void clear_line(void *line) {
    lz_arena_free(((LzLine *) line)->arena);
}

void lz_line_release(LzLine *line) {
    g_rc_box_release_full(line, clear_line);
}

static void take_line(const char *text, size_t size) {
    g_autoptr(GError) error = NULL;
    LzLine *line = g_rc_box_new(LzLine);
    line->arena = lz_arena_new();
    const LzJson *json = lz_json_parse(line->arena, text, size, &error);
    if (!json) {
        lz_reply_refuse(&(LzReply){0}, PARSE_ERROR, error->message, NULL);
    } else if (json->kind == LZ_JSON_ARRAY && json->count) {
        Batch *batch = g_memdup2(&(Batch){json->count, g_string_new(NULL)}, sizeof *batch);
        LZ_EACH_CHILD (message, json)
            lz_mcp_take_message(line, message, batch);
    } else {
        lz_mcp_take_message(line, json, NULL);
    }
    lz_line_release(line);
}

static void end_line(GString *line) {
    if (line->len > MAX_MESSAGE)
        lz_reply_refuse(&(LzReply){0}, LZ_INVALID_REQUEST, "the message is larger than the limit of 64 MiB", NULL);
    else if (line->str[strspn(line->str, " \t\r")])
        take_line(line->str, line->len);
    g_string_truncate(line, 0);
}

static void end_grace(void *unused) {
    must_end = true;
}

static gboolean hear(int fd, GIOCondition condition, void *data) {
    char bytes[64 << 10];
    GString *line = data;
    ssize_t size = read(fd, bytes, sizeof bytes);
    for (ssize_t i = 0; i < size; i++)
        if (bytes[i] == '\n')
            end_line(line);
        else if (line->len <= MAX_MESSAGE)
            g_string_append_c(line, bytes[i]);
    if (size > 0 || (size < 0 && errno == EAGAIN))
        return G_SOURCE_CONTINUE;
    end_line(line);
    has_input_ended = true;
    g_timeout_add_once(GRACE_MS, end_grace, NULL);
    return G_SOURCE_REMOVE;
}

void lz_mcp_serve(const LzPolicy *policy, const char *agent, const char *version) {
    g_autoptr(GString) line = g_string_new(NULL);
    lz_mcp_policy = policy;
    lz_mcp_version = version;
    lz_mcp_session_open(policy, agent);
    guint watch = g_unix_fd_add(STDIN_FILENO, G_IO_IN, hear, line);
    while (!must_end && (!has_input_ended || lz_mcp_has_calls()))
        g_main_context_iteration(NULL, true);
    if (!has_input_ended)
        g_source_remove(watch);
    lz_mcp_session_close();
}
