/* What a model can do. Its arguments are as hostile as its code. */
#include "mcp/mcp.h"

#include <string.h>
#include <unistd.h>

/* A model's context is small. */
enum { MAX_SHOWN = 32 << 10, MAX_IMAGE = 4 << 20, MAX_CODE = 96 << 10 };

typedef struct {
    const char *code, *input, *path, *content;
    uint32_t language;
    LzLimits limits;
} Arguments;

static const LzName languages[] = {{"python", 0}, {"bash", 1}, {"javascript", 2}, {0}};
static const LzPair interpreters[] = {{"python3", "-c"}, {"bash", "-c"}, {"node", "-e"}};

static bool read_timeout(LzReader *reader, const LzType *type, const LzJson *json, void *out) {
    const char *text = NULL;
    return lz_schema_string(reader, type, json, &text) && lz_limits_set(out, "timeout", text, reader->error);
}

static const LzField code_fields[] = {
    {"code", &lz_string, offsetof(Arguments, code), LZ_REQUIRED},
    {"language", LZ_ENUM(languages), offsetof(Arguments, language), LZ_MAYBE},
    {"stdin", &lz_string, offsetof(Arguments, input), LZ_MAYBE},
    {"timeout", &(const LzType){read_timeout, sizeof(LzLimits), NULL, NULL}, offsetof(Arguments, limits), LZ_MAYBE},
    {0},
};
static const LzField read_fields[] = {{"path", &lz_string, offsetof(Arguments, path), LZ_REQUIRED}, {0}};
static const LzField write_fields[] = {
    {"path", &lz_string, offsetof(Arguments, path), LZ_REQUIRED},
    {"content", &lz_string, offsetof(Arguments, content), LZ_REQUIRED},
    {0},
};

static bool read_arguments(LzTask *task, const LzField *fields, const LzJson *json, Arguments *out, GError **error) {
    *out = (Arguments){0};
    return lz_schema_read_strictly(task->arena, LZ_OBJECT(Arguments, fields), json, out, error);
}

static bool prepare_code(LzTask *task, const LzJson *json, GError **error) {
    Arguments given;
    if (!read_arguments(task, code_fields, json, &given, error))
        return false;
    lz_list_append(task->arena, task->errand.command, interpreters[given.language].key);
    lz_list_append(task->arena, task->errand.command, interpreters[given.language].value);
    lz_list_append(task->arena, task->errand.command, given.code);
    task->errand.limits = given.limits;
    task->input = (LzParcel){.data = given.input, .size = given.input ? strlen(given.input) : 0};
    return strlen(given.code) <= MAX_CODE
        || lz_fail(error, 0, "code: more than %d KiB; write it to a file, and run that", MAX_CODE >> 10);
}

static bool prepare_read(LzTask *task, const LzJson *json, GError **error) {
    Arguments given;
    if (!read_arguments(task, read_fields, json, &given, error)
        || !lz_task_name_file(task, given.path, true, &given.path, error))
        return false;
    task->wants_names = true;
    lz_list_append(task->arena, task->errand.outputs, given.path);
    return true;
}

static bool prepare_write(LzTask *task, const LzJson *json, GError **error) {
    Arguments given;
    if (!read_arguments(task, write_fields, json, &given, error)
        || !lz_task_name_file(task, given.path, false, &given.path, error))
        return false;
    lz_list_append(task->arena, task->errand.files, ((LzParcel){given.path, given.content, strlen(given.content)}));
    return true;
}

void lz_tool_write_text(LzWriter *result, const char *text, bool is_error) {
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
    g_autofree char *end = size > MAX_SHOWN ? g_utf8_make_valid(data + size - half, (gssize) half) : NULL;
    g_string_append(text, start);
    if (end)
        g_string_append_printf(text, "\n[%zu bytes are left out]\n%s", size - MAX_SHOWN, end);
}

static void present_run(const LzTask *task, LzWriter *result) {
    const LzVerdict *verdict = &task->verdict;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int stream = STDOUT_FILENO; stream < LZ_STREAMS; stream++) {
        const GByteArray *output = task->output[stream];
        g_string_append(text, stream == STDERR_FILENO && output->len ? "[stderr]\n" : "");
        append_shortened(text, (const char *) output->data, output->len);
        g_string_append(text, text->len && text->str[text->len - 1] != '\n' ? "\n" : "");
    }
    if (verdict->reason == LZ_REASON_EXITED)
        g_string_append_printf(text, "[exit code %d]", (int) verdict->exit_code);
    else
        g_string_append_printf(text, "[ended: %s]", lz_name_of(lz_reason_names, verdict->reason));
    if (verdict->hint)
        g_string_append_printf(text, "\nhint: %s", verdict->hint);
    if (task->box->is_spent)
        g_string_append(text, "\nThe sandbox has ended, and its files are gone.");
    lz_tool_write_text(result, text->str, verdict->reason != LZ_REASON_EXITED || verdict->exit_code != 0);
}

static const char *find_image_type(const LzParcel *file) {
    static const LzPair types[] = {{"\211PNG", "image/png"}, {"\377\330\377", "image/jpeg"}, {"GIF8", "image/gif"}};
    for (size_t i = 0; i < G_N_ELEMENTS(types) && file->size > 4 && file->size <= MAX_IMAGE; i++)
        if (memcmp(file->data, types[i].key, strlen(types[i].key)) == 0)
            return types[i].value;
    return NULL;
}

static void write_image(LzWriter *result, const LzParcel *file) {
    g_autofree char *data = g_base64_encode(file->data, file->size);
    lz_writer_array(result, "content");
    lz_writer_object(result, NULL);
    lz_writer_string(result, "type", "image");
    lz_writer_string(result, "mimeType", find_image_type(file));
    lz_writer_string(result, "data", data);
    lz_writer_object_end(result);
    lz_writer_array_end(result);
}

static void present_file(const LzTask *task, LzWriter *result) {
    const LzParcel *files = (const LzParcel *) task->files->data;
    g_autoptr(GString) listing = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!task->files->len)
        return lz_tool_write_text(result, "there is no file at that path", !lz_strings_have(task->errand.outputs, "."));
    if (files->data && find_image_type(files))
        return write_image(result, files);
    if (files->data && memchr(files->data, 0, files->size))
        return lz_tool_write_text(result, "this file is not text; look at it with run_code", true);
    for (guint i = 0; i < task->files->len; i++)
        g_string_append_printf(listing, "%s (%" G_GUINT64_FORMAT " bytes)\n", files[i].name, files[i].size);
    append_shortened(text, files->data ? files->data : listing->str, files->data ? files->size : listing->len);
    lz_tool_write_text(result, text->str, false);
}

static void present_written(const LzTask *task, LzWriter *result) {
    lz_tool_write_text(result, lz_arena_printf(task->arena, "wrote /workspace/%s", task->errand.files.items->name),
                       false);
}

#define TEXT(key, words) "\"" key "\": {\"type\": \"string\", \"description\": \"" words "\"}"
#define SCHEMA(required, properties)                                                                                   \
    "{\"type\": \"object\", \"required\": [" required "], \"properties\": {" properties "}}"
#define PATH TEXT("path", "In /workspace")

/* clang-format off */
const LzTool lz_tools[] = {
    {"run_code",
     "Run code in a sandbox, in /workspace. Files there stay from one call to the next; variables and processes do not. "
     "If the run hits a limit or is denied something, the result has a hint.",
     SCHEMA("\"code\"", TEXT("code", "The program") ","
            "\"language\": {\"type\": \"string\", \"enum\": [\"python\", \"bash\", \"javascript\"], \"default\": \"python\"},"
            TEXT("stdin", "Its standard input") "," TEXT("timeout", "Such as 30s, to stop it sooner than the policy does")),
     prepare_code, present_run},
    {"read_file", "Read a text file or an image in the sandbox, or list the files below a directory such as '.'.",
     SCHEMA("\"path\"", PATH), prepare_read, present_file},
    {"write_file", "Write a text file in the sandbox, with any directories that it needs.",
     SCHEMA("\"path\", \"content\"", PATH "," TEXT("content", "All of the file")), prepare_write, present_written},
    {0},
};
/* clang-format on */
