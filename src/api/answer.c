/* An answer's JSON. */
#include "api/http.h"

#include <unistd.h>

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

static void write_stream(LzWriter *writer, int stream, const uint8_t *data, size_t size) {
    bool is_text = !size || (g_utf8_validate_len((const char *) data, size, NULL) && is_mostly_text(data, size));
    lz_writer_text(writer, text_keys[stream], (const char *) data, (gssize) (is_text ? size : MIN(size, SHOWN)));
    if (!is_text)
        write_base64(writer, base64_keys[stream], data, size);
}

char *lz_answer_problem(LzFault fault, const char *detail, bool is_breakers) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "type", "about:blank");
    lz_writer_string(writer, "title",
                     fault == LZ_FAULT_BUSY            ? "Too Many Requests"
                         : fault == LZ_FAULT_ELSEWHERE ? "Misdirected Request"
                                                       : soup_status_get_phrase(fault));
    lz_writer_number(writer, "status", fault);
    lz_writer_text(writer, "detail", detail, -1);
    if (fault == LZ_FAULT_BUSY || fault == LZ_FAULT_CLOSING)
        lz_writer_string(writer, "cause", is_breakers ? "breaker" : "unavailable");
    lz_writer_object_end(writer);
    return lz_writer_finish(writer);
}

static void write_results(LzWriter *writer, const LzTask *task) {
    for (int stream = STDOUT_FILENO; stream < LZ_STREAMS; stream++)
        write_stream(writer, stream, task->output[stream]->data, task->output[stream]->len);
    lz_writer_object(writer, "files");
    for (guint i = 0; i < task->files->len; i++) {
        const LzParcel *file = &g_array_index(task->files, LzParcel, i);
        write_base64(writer, file->name, file->data, file->size);
    }
    lz_writer_object_end(writer);
    if (task->fault)
        lz_writer_text(writer, "files_error", task->failure, -1);
}

char *lz_answer_result(const LzVerdict *verdict, const char *id, const LzTask *task) {
    LzVerdict shown = *verdict;
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    shown.id = id ? id : verdict->id;
    lz_writer_object(writer, NULL);
    lz_verdict_write_members(&shown, writer);
    lz_writer_string(writer, "sandbox", verdict->id);
    for (const char *const *key = (const char *[]){"stdout", "stderr", "files", NULL}; !task && *key; key++)
        lz_writer_null(writer, *key);
    if (task)
        write_results(writer, task);
    lz_writer_object_end(writer);
    return lz_writer_finish(writer);
}

/* A character may be cut in two by a read. */
static guint count_whole(const GByteArray *bytes) {
    for (guint back = 1; back <= MIN(bytes->len, 3); back++) {
        uint8_t byte = bytes->data[bytes->len - back];
        if ((byte & 0xc0) != 0x80)
            return bytes->len - ((guint) g_utf8_skip[byte] > back ? back : 0);
    }
    return bytes->len;
}

char *lz_answer_piece(LzTask *task, int stream, bool is_end) {
    GByteArray *bytes = task->output[stream];
    guint size = is_end ? bytes->len : count_whole(bytes);
    if (!size)
        return NULL;
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    write_stream(writer, stream, bytes->data, size);
    lz_writer_object_end(writer);
    g_byte_array_remove_range(bytes, 0, size);
    return lz_writer_finish(writer);
}
