/* What has come of an execution, as JSON. */
#include "api/execution.h"

enum { SHOWN = 1 << 20 };

static const char *const text_keys[] = {[STDOUT_FILENO] = "stdout", [STDERR_FILENO] = "stderr"};
static const char *const base64_keys[] = {[STDOUT_FILENO] = "stdout_base64", [STDERR_FILENO] = "stderr_base64"};

static void write_base64(LzWriter *writer, const char *key, const void *data, size_t size) {
    g_autofree char *text = g_base64_encode(data, size);
    lz_writer_string(writer, key, text);
}

/* JSON takes six bytes for a control character. */
static bool is_mostly_text(const uint8_t *data, size_t size) {
    size_t controls = 0;
    for (size_t i = 0; i < size; i++)
        controls += data[i] < ' ' && !g_ascii_isspace(data[i]);
    return controls <= MAX(size / 8, SHOWN);
}

void lz_answer_write_stream(LzWriter *writer, int stream, const void *data, size_t size) {
    bool is_text = !size || (g_utf8_validate_len(data, size, NULL) && is_mostly_text(data, size));
    lz_writer_text(writer, text_keys[stream], data, (gssize) (is_text ? size : MIN(size, SHOWN)));
    if (!is_text)
        write_base64(writer, base64_keys[stream], data, size);
}

static void write_results(LzWriter *writer, const LzExecution *execution) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        lz_answer_write_stream(writer, stream, execution->output[stream]->data, execution->output[stream]->len);
    lz_writer_object(writer, "files");
    for (guint i = 0; i < execution->fetched->len; i++) {
        const LzWorkspaceFile *file = &g_array_index(execution->fetched, LzWorkspaceFile, i);
        write_base64(writer, file->name, file->content.data, file->content.size);
    }
    lz_writer_object_end(writer);
    if (execution->fault)
        lz_writer_text(writer, "files_error", execution->failure, -1);
}

static void write_no_results(LzWriter *writer) {
    lz_writer_null(writer, "stdout");
    lz_writer_null(writer, "stderr");
    lz_writer_null(writer, "files");
}

char *lz_answer_result(const LzVerdict *verdict, const char *id, const LzExecution *execution) {
    LzVerdict shown = *verdict;
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    shown.id = id ? id : verdict->id;
    lz_writer_object(writer, NULL);
    lz_verdict_write_members(&shown, writer);
    lz_writer_string(writer, "sandbox", verdict->id);
    if (execution)
        write_results(writer, execution);
    else
        write_no_results(writer);
    lz_writer_object_end(writer);
    return lz_writer_finish(writer);
}

size_t lz_answer_count_whole(const void *data, size_t size) {
    for (size_t back = 1; back <= MIN(size, 3); back++) {
        uint8_t byte = ((const uint8_t *) data)[size - back];
        bool starts_character = (byte & 0xc0) != 0x80;
        if (starts_character)
            return (size_t) g_utf8_skip[byte] > back ? size - back : size;
    }
    return size;
}

char *lz_answer_piece(LzExecution *execution, int stream, bool is_end) {
    const GByteArray *bytes = execution->output[stream];
    size_t size = is_end ? bytes->len : lz_answer_count_whole(bytes->data, bytes->len);
    if (!size)
        return NULL;
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_answer_write_stream(writer, stream, bytes->data, size);
    lz_writer_object_end(writer);
    lz_execution_take_output(execution, stream, size);
    return lz_writer_finish(writer);
}

void lz_answer_refusal(LzHttpRequest *request, const LzExecution *execution) {
    if (execution->retry_after)
        lz_http_refuse_for_breaker(request, execution->failure, execution->retry_after);
    else
        lz_http_refuse(request, execution->fault, execution->failure);
}

static bool was_in_reach(const LzHttpRequest *request, const LzVerdict *verdict) {
    return verdict->agent && verdict->policy && lz_http_reaches(request, verdict->agent)
        && (!request->policies.items || lz_strings_have(request->policies, verdict->policy));
}

/* While a sandbox lives, what is stored may be the verdict of its latest command. */
static bool find_end(LzArena *arena, const char *id, LzVerdict *out) {
    const LzHandle *sandbox = lz_registry_find(id);
    if (sandbox)
        *out = sandbox->verdict;
    else if (!lz_daemon_find_verdict(arena, id, out))
        return false;
    return out->reason && !out->process;
}

bool lz_answer_absent(const LzHttpRequest *request, const char *id, GError **error) {
    LzVerdict verdict;
    if (!lz_registry_find(id) && lz_launch_id_is_foreign(id))
        return lz_fail(error, -LZ_FAULT_ELSEWHERE, "sandbox '%s' is another node's; use the url that came with it", id);
    if (find_end(request->arena, id, &verdict) && was_in_reach(request, &verdict))
        return lz_fail(error, -LZ_FAULT_ABSENT, "%s", lz_handle_explain_verdict(request->arena, id, &verdict));
    return lz_fail(error, -LZ_FAULT_ABSENT, "there is no sandbox '%.200s'", id);
}
