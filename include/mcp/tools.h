/* What the files of src/mcp need of each other.
 *
 *   stdio.c      lines in and out          server.c    the methods, in each revision
 *   calls.c      one call of a tool        session.c   the sandbox, in which calls take turns
 *   tools.c      the table of tools, which tool_code.c, tool_files.c and tool_processes.c implement */
#pragma once

#include "base/schema.h"
#include "execution/execution.h"

/* ---- stdio.c ---- */

/* Whom an answer is for. */
typedef struct {
    const LzJson *id;
    struct LzBatch *batch; /* Or NULL. */
    bool is_stateless;     /* As requests are from revision 2026-07-28 on. */
} LzReply;

/* Each request ends in one of the last three. The second is for the members of the result that the first has begun. */
LzWriter *lz_reply_begin(const LzReply *reply);
void lz_reply_send(const LzReply *reply, LzWriter *result);
void lz_reply_refuse(const LzReply *reply, int code, const char *message, const char *data_json);
void lz_reply_drop(const LzReply *reply);

void lz_mcp_notify_progress(const LzJson *token, unsigned seconds);

enum { LZ_INVALID_REQUEST = -32600, LZ_UNKNOWN_METHOD = -32601, LZ_INVALID_PARAMS = -32602 };

/* ---- server.c. message lives in the arena, which is counted by g_rc_box ---- */

extern const LzPolicy *lz_mcp_policy;
extern const char *lz_mcp_version;

typedef struct {
    LzArena *arena;
} LzLine;
void lz_line_release(LzLine *line);

void lz_mcp_take_message(LzLine *line, const LzJson *message, struct LzBatch *batch);

/* ---- calls.c ---- */

void lz_mcp_call_tool(LzLine *line, const LzReply *reply, const LzJson *params);
void lz_mcp_cancel_call(const char *id);
bool lz_mcp_has_calls(void);

/* ---- tools.c ---- */

/* Of all tools together. */
typedef struct {
    const char *code, *language, *context, *input;
    const char *path, *content, *old_text, *new_text, *after;
    const char *command, *id;
    uint32_t first_line, last_line;
    int64_t timeout;
} LzToolArguments;

/* What a tool answers. */
typedef struct {
    GString *text;
    LzPairs images; /* From a media type to base64. */
    bool is_error;
} LzToolResult;

/* A call is one execution, or two. A table of these ends with a zeroed row. */
typedef struct {
    const char *name, *description;
    const char *schema; /* Of its arguments, as JSON. */
    const LzField *fields;
    bool (*prepare)(const LzToolArguments *given, LzExecution *execution, GError **error);

    /* May be NULL. Whether it has prepared a second. If it gives an error, that is the answer. */
    bool (*follow_up)(const LzToolArguments *given, const LzExecution *first, LzExecution *second, GError **error);

    /* Unless there is only a failure to show. */
    void (*present)(const LzToolArguments *given, const LzExecution *execution, LzToolResult *result);
} LzTool;

extern const LzTool lz_tool_run_code, lz_tool_read_file, lz_tool_write_file, lz_tool_edit_file, lz_tool_list_directory,
    lz_tool_start_process, lz_tool_read_process, lz_tool_stop_process;
extern const LzTool *const lz_tools[];

/* The sentences about limits and the network that end each description, to be freed. */
char *lz_tools_describe_sandbox(const LzPolicy *policy);

/* For the tables. */
#define LZ_ARGUMENT(key, type, member, presence)                                                                       \
    { key, type, offsetof(LzToolArguments, member), presence }
#define LZ_PROPERTY(key, type, words) "\"" key "\": {\"type\": \"" type "\", \"description\": \"" words "\"}"
#define LZ_SCHEMA(required, properties)                                                                                \
    "{\"type\": \"object\", \"required\": [" required "], \"properties\": {" properties "}}"

/* ---- results.c ---- */

/* Of a long text the start and the end, where the error usually is. The second ends it with a newline. */
void lz_result_add_text(LzToolResult *result, LzBytes text);
void lz_result_add_lines(LzToolResult *result, const char *heading, LzBytes text);

/* How a command has ended, or that it has not, and the hint. */
void lz_result_add_verdict(LzToolResult *result, const LzVerdict *verdict);

/* ---- session.c. The session has one sandbox, which is made when it is needed and ends when we do ---- */

void lz_mcp_session_open(const LzPolicy *policy, const char *agent);

/* Executions take turns, since a model's calls often build on each other. Their on_done must call the second. */
void lz_mcp_session_submit(LzExecution *execution, bool is_next);
void lz_mcp_session_note_done(LzExecution *execution);

/* Refuses what waits, and runs the main loop until the sandbox is gone. */
void lz_mcp_session_close(void);
