/* A cell for one of a lasting sandbox's interpreters. It is answered as an exec is. */
#include "api/sandboxes.h"
#include "execution/cell.h"
#include "policy/limits.h"

typedef struct {
    const char *code, *language, *context;
    int64_t timeout;
    bool streams;
} Body;

static const LzField fields[] = {
    {"code", &lz_string, offsetof(Body, code), LZ_REQUIRED},
    {"language", &lz_string, offsetof(Body, language), LZ_MAYBE},
    {"context", &lz_string, offsetof(Body, context), LZ_MAYBE},
    {"timeout", &lz_duration_type, offsetof(Body, timeout), LZ_MAYBE},
    {"stream", &lz_bool, offsetof(Body, streams), LZ_MAYBE},
    {0},
};

bool lz_route_run_code(LzHttpRequest *request, GError **error) {
    g_autoptr(LzExecution) execution = lz_execution_new(NULL, request);
    Body body = {0};
    if (!lz_http_parse_body(request, execution->arena, LZ_OBJECT(Body, fields), &body, error)
        || !lz_cell_prepare(execution, body.code, body.language, body.context, error))
        return false;
    execution->start.timeout = body.timeout;
    lz_exec_answer(request, g_steal_pointer(&execution), body.streams);
    return true;
}

static void on_ended(LzForward *forward, const LzFrame *frame) {
    if (frame->type == LZ_DONE)
        lz_http_answer(lz_forward_close(forward), 204, NULL, NULL);
}

bool lz_route_end_context(LzHttpRequest *request, GError **error) {
    return lz_forward_open(request, LZ_END_CONTEXT, &(LzText){request->process}, on_ended, error);
}

static void write_error(LzPairs error, LzWriter *writer) {
    if (!error.count)
        return lz_writer_null(writer, "error");
    lz_writer_object(writer, "error");
    LZ_EACH (member, error)
        lz_writer_text(writer, member->key, member->value, -1);
    lz_writer_object_end(writer);
}

void lz_answer_write_cell(const LzExecution *execution, LzWriter *writer) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzCellResults results = lz_cell_read(arena, execution);
    lz_writer_array(writer, "results");
    LZ_EACH (bundle, results.bundles)
        lz_writer_raw(writer, NULL, *bundle);
    lz_writer_array_end(writer);
    if (results.value)
        lz_writer_text(writer, "value", results.value, -1);
    else
        lz_writer_null(writer, "value");
    write_error(results.error, writer);
    lz_writer_bool(writer, "fresh", execution->is_fresh);
    lz_writer_bool(writer, "state_lost", execution->has_lost_state);
}
