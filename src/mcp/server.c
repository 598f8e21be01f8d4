/* JSON-RPC, a message to a line. */
#include "base/fd.h"
#include "mcp/mcp.h"
#include "mcp/tools.h"
#include "policy/limits.h"

#include <glib-unix.h>
#include <string.h>

enum { MAX_MESSAGE = 64 << 20 };
enum { PARSE_ERROR = -32700, INVALID_REQUEST = -32600, UNKNOWN_METHOD = -32601, INVALID_PARAMS = -32602 };

static const char *const versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", NULL};

typedef struct {
    const LzJson *id;
    const LzTool *tool;
    LzExecution *execution;
    bool is_cancelled;
} Call;

static const LzPolicy *policy;
static const char *version;
static GQueue calls;
static bool has_ended;

static LzWriter *begin(const LzJson *id, const char *key) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "jsonrpc", "2.0");
    if (id && id->kind == LZ_JSON_STRING)
        lz_writer_string(writer, "id", id->text);
    else
        lz_writer_raw(writer, "id", id && id->kind == LZ_JSON_NUMBER ? id->text : "null");
    lz_writer_object(writer, key);
    return writer;
}

static void send_off(LzWriter *writer) {
    lz_writer_object_end(writer);
    lz_writer_object_end(writer);
    g_autofree char *line = lz_writer_finish(writer);
    has_ended |= !lz_fd_write_all(STDOUT_FILENO, line, strlen(line));
}

static void refuse(const LzJson *id, int code, const char *message) {
    g_autofree char *number = g_strdup_printf("%d", code);
    LzWriter *writer = begin(id, "error");
    lz_writer_raw(writer, "code", number);
    lz_writer_text(writer, "message", message, -1);
    send_off(writer);
}

static void initialize(const LzJson *id, const LzJson *params) {
    const char *asked = lz_json_text(params, "protocolVersion");
    LzWriter *result = begin(id, "result");
    lz_writer_string(result, "protocolVersion", g_strv_contains(versions, asked) ? asked : *versions);
    lz_writer_raw(result, "capabilities", "{\"tools\":{}}");
    lz_writer_object(result, "serverInfo");
    lz_writer_string(result, "name", "lazaret");
    lz_writer_string(result, "version", version);
    lz_writer_object_end(result);
    send_off(result);
}

static void list_tools(const LzJson *id) {
    LzWriter *result = begin(id, "result");
    lz_writer_array(result, "tools");
    for (const LzTool *tool = lz_tools; tool->name; tool++) {
        lz_writer_object(result, NULL);
        lz_writer_string(result, "name", tool->name);
        lz_writer_string(result, "description", tool->description);
        lz_writer_raw(result, "inputSchema", tool->schema);
        lz_writer_object_end(result);
    }
    lz_writer_array_end(result);
    send_off(result);
}

static void on_done(LzExecution *done) {
    g_autoptr(LzExecution) execution = done;
    Call *call = execution->data;
    g_queue_remove(&calls, call);
    lz_mcp_session_note_done(execution);
    if (call->is_cancelled)
        return;
    LzWriter *result = begin(call->id, "result");
    if (execution->fault && !execution->verdict.id)
        lz_mcp_present_failure(execution, result);
    else
        call->tool->present(execution, result);
    send_off(result);
}

static const LzTool *find_tool(const char *name) {
    for (const LzTool *tool = lz_tools; tool->name; tool++)
        if (g_str_equal(tool->name, name))
            return tool;
    return NULL;
}

/* Takes over the execution. */
static void call_tool(LzExecution *execution, const LzJson *id, const LzJson *params) {
    static const LzJson none = {.kind = LZ_JSON_OBJECT, .text = ""};
    g_autoptr(GError) error = NULL;
    const LzJson *arguments = lz_json_member(params, "arguments");
    const LzTool *tool = find_tool(lz_json_text(params, "name"));
    LzLimits limits = policy->limits;
    if (!tool) {
        refuse(id, INVALID_PARAMS, "there is no such tool");
        return lz_execution_free(execution);
    }
    Call *call = lz_arena_array(execution->arena, Call, 1);
    *call = (Call){id, tool, execution, false};
    execution->data = call;
    g_queue_push_tail(&calls, call);
    if (tool->prepare(execution, arguments ? arguments : &none, &error)
        && lz_limits_tighten(&limits, &(LzLimits){.timeout = execution->start.timeout}, &error))
        lz_mcp_session_submit(execution);
    else
        lz_execution_refuse(execution, LZ_FAULT_REQUEST, error->message);
}

static void cancel(const LzJson *params) {
    for (const GList *each = calls.head; each; each = each->next) {
        Call *call = each->data;
        if (g_strcmp0(call->id->text, lz_json_text(params, "requestId")) == 0) {
            call->is_cancelled = true;
            return lz_execution_cancel(call->execution, NULL);
        }
    }
}

static void take_line(const char *line, size_t size) {
    g_autoptr(GError) error = NULL;
    g_autoptr(LzExecution) execution = lz_execution_new(on_done, NULL); /* Its arena keeps the message. */
    const LzJson *message = lz_json_parse(execution->arena, line, size, &error);
    const LzJson *id = lz_json_member(message, "id"), *params = lz_json_member(message, "params");
    const char *method = lz_json_text(message, "method");
    if (!message)
        refuse(NULL, PARSE_ERROR, error->message);
    else if (!*method)
        refuse(id, INVALID_REQUEST, "expected an object with a method");
    else if (!id && g_str_equal(method, "notifications/cancelled"))
        cancel(params);
    else if (!id)
        return;
    else if (g_str_equal(method, "initialize"))
        initialize(id, params);
    else if (g_str_equal(method, "ping"))
        send_off(begin(id, "result"));
    else if (g_str_equal(method, "tools/list"))
        list_tools(id);
    else if (g_str_equal(method, "tools/call"))
        call_tool(g_steal_pointer(&execution), id, params);
    else
        refuse(id, UNKNOWN_METHOD, "there is no such method");
}

static void end_line(GString *line) {
    if (line->len > MAX_MESSAGE)
        refuse(NULL, INVALID_REQUEST, "the message is larger than the limit of 64 MiB");
    else if (line->str[strspn(line->str, " \t\r")])
        take_line(line->str, line->len);
    g_string_truncate(line, 0);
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
    has_ended = true;
    return G_SOURCE_REMOVE;
}

void lz_mcp_serve(const LzPolicy *given, const char *agent, const char *our_version) {
    g_autoptr(GString) line = g_string_new(NULL);
    policy = given;
    version = our_version;
    lz_mcp_session_open(policy, agent);
    g_unix_fd_add(STDIN_FILENO, G_IO_IN, hear, line);
    while (!has_ended || calls.length)
        g_main_context_iteration(NULL, true);
    lz_mcp_session_close();
}
