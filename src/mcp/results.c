/* What a model is shown of an execution. */
#include "files/files.h"
#include "mcp/tools.h"

#include <string.h>

/* A model's context is small. */
enum { MAX_SHOWN = 32 << 10, MAX_IMAGE = 4 << 20 };

static void write_text(LzWriter *result, const char *text, bool is_error) {
    lz_writer_array(result, "content");
    lz_writer_object(result, NULL);
    lz_writer_string(result, "type", "text");
    lz_writer_text(result, "text", text, -1);
    lz_writer_object_end(result);
    lz_writer_array_end(result);
    lz_writer_bool(result, "isError", is_error);
}

/* Of a long text the start and the end, where the error usually is. */
static void append_shortened(GString *text, const char *data, size_t size) {
    size_t half = size > MAX_SHOWN ? MAX_SHOWN / 2 : size;
    g_autofree char *start = g_utf8_make_valid(size ? data : "", (gssize) half);
    g_string_append(text, start);
    if (size > MAX_SHOWN) {
        g_autofree char *end = g_utf8_make_valid(data + size - half, (gssize) half);
        g_string_append_printf(text, "\n[%zu bytes are left out]\n%s", size - MAX_SHOWN, end);
    }
}

static void write_shortened(LzWriter *result, const char *data, size_t size) {
    g_autoptr(GString) text = g_string_new(NULL);
    append_shortened(text, data, size);
    write_text(result, text->str, false);
}

static void append_end_of_sandbox(GString *text, const LzExecution *execution) {
    const LzHandle *sandbox = execution->sandbox;
    if (sandbox && sandbox->state >= LZ_HANDLE_ENDING)
        g_string_append(text, "\nThe sandbox has ended, and its files are gone.");
}

void lz_mcp_present_failure(const LzExecution *execution, LzWriter *result) {
    g_autoptr(GString) text = g_string_new(execution->failure);
    append_end_of_sandbox(text, execution);
    write_text(result, text->str, true);
}

static void append_stream(GString *text, const char *heading, const GByteArray *output) {
    if (!output->len)
        return;
    g_string_append(text, heading);
    append_shortened(text, (const char *) output->data, output->len);
    if (!g_str_has_suffix(text->str, "\n"))
        g_string_append_c(text, '\n');
}

void lz_mcp_present_run(const LzExecution *execution, LzWriter *result) {
    const LzVerdict *verdict = &execution->verdict;
    g_autoptr(GString) text = g_string_new(NULL);
    append_stream(text, "", execution->output[STDOUT_FILENO]);
    append_stream(text, "[stderr]\n", execution->output[STDERR_FILENO]);
    if (verdict->reason == LZ_REASON_EXITED)
        g_string_append_printf(text, "[exit code %d]", (int) verdict->exit_code);
    else
        g_string_append_printf(text, "[ended: %s]", lz_name_of(lz_reason_names, verdict->reason));
    if (verdict->hint)
        g_string_append_printf(text, "\nhint: %s", verdict->hint);
    append_end_of_sandbox(text, execution);
    write_text(result, text->str, verdict->reason != LZ_REASON_EXITED || verdict->exit_code != 0);
}

static const char *find_image_type(LzBytes file) {
    static const LzPair types[] = {{"\211PNG", "image/png"}, {"\377\330\377", "image/jpeg"}, {"GIF8", "image/gif"}};
    for (size_t i = 0; i < G_N_ELEMENTS(types) && file.size > 4 && file.size <= MAX_IMAGE; i++)
        if (memcmp(file.data, types[i].key, strlen(types[i].key)) == 0)
            return types[i].value;
    return NULL;
}

static void write_image(LzWriter *result, LzBytes file) {
    g_autofree char *data = g_base64_encode(file.data, file.size);
    lz_writer_array(result, "content");
    lz_writer_object(result, NULL);
    lz_writer_string(result, "type", "image");
    lz_writer_string(result, "mimeType", find_image_type(file));
    lz_writer_string(result, "data", data);
    lz_writer_object_end(result);
    lz_writer_array_end(result);
}

typedef struct {
    const char *path;
    uint64_t size;
} Listed;

static const LzField listed_fields[] = {
    {"path", &lz_string, offsetof(Listed, path), LZ_REQUIRED},
    {"size", &lz_u64, offsetof(Listed, size), LZ_REQUIRED},
    {0},
};

static void write_listing(LzWriter *result, LzArena *arena, LzBytes json) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) listing = g_string_new(NULL);
    LZ_LIST(Listed) files = {0};
    if (!lz_schema_read(arena, LZ_ARRAY(LZ_OBJECT(Listed, listed_fields)), json.data, json.size, &files, &error))
        return write_text(result, error->message, true);
    if (!files.count)
        return write_text(result, "there is no file in that directory", false);
    LZ_EACH (file, files)
        g_string_append_printf(listing, "%s (%" G_GUINT64_FORMAT " bytes)\n", file->path, file->size);
    write_shortened(result, listing->str, listing->len);
}

void lz_mcp_present_read(const LzExecution *execution, LzWriter *result) {
    const GByteArray *output = execution->output[STDOUT_FILENO];
    LzReadHead head;
    if (output->len < sizeof head)
        return write_text(result, "the file could not be read", true);
    memcpy(&head, output->data, sizeof head);
    LzBytes content = {output->data + sizeof head, output->len - sizeof head};
    if (head.is_directory)
        write_listing(result, execution->arena, content);
    else if (find_image_type(content))
        write_image(result, content);
    else if (memchr(content.data, 0, content.size))
        write_text(result, "this file is not text; look at it with run_code", true);
    else
        write_shortened(result, content.data, content.size);
}

void lz_mcp_present_write(const LzExecution *execution, LzWriter *result) {
    write_text(result, lz_arena_printf(execution->arena, "wrote /workspace/%s", execution->files.items->name), false);
}
