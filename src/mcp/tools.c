/* What a model can do. Its arguments are as hostile as its code. */
#include "mcp/tools.h"
#include "files/files.h"
#include "policy/limits.h"

#include <string.h>

enum { MAX_CODE = 96 << 10 };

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

static bool read_arguments(LzArena *arena, const LzField *fields, const LzJson *json, Arguments *out, GError **error) {
    *out = (Arguments){0};
    return lz_schema_read_strictly(arena, LZ_OBJECT(Arguments, fields), json, out, error);
}

static bool prepare_code(LzExecution *execution, const LzJson *json, GError **error) {
    Arguments given;
    if (!read_arguments(execution->arena, code_fields, json, &given, error))
        return false;
    const LzPair *interpreter = &interpreters[given.language];
    execution->start.command =
        lz_strings_join(execution->arena, LZ_STRINGS(interpreter->key, interpreter->value), LZ_STRINGS(given.code));
    execution->start.timeout = given.limits.timeout;
    if (given.input)
        execution->input = (LzBytes){given.input, strlen(given.input)};
    return strlen(given.code) <= MAX_CODE
        || lz_fail(error, 0, "code: more than %d KiB; write it to a file, and run that", MAX_CODE >> 10);
}

static bool prepare_read(LzExecution *execution, const LzJson *json, GError **error) {
    Arguments given;
    if (!read_arguments(execution->arena, read_fields, json, &given, error)
        || !lz_execution_name_file(execution, given.path, true, &given.path, error))
        return false;
    execution->start = lz_files_read(execution->arena, given.path);
    return true;
}

static bool prepare_write(LzExecution *execution, const LzJson *json, GError **error) {
    Arguments given;
    if (!read_arguments(execution->arena, write_fields, json, &given, error)
        || !lz_execution_name_file(execution, given.path, false, &given.path, error))
        return false;
    LzWorkspaceFile file = {given.path, {given.content, strlen(given.content)}};
    lz_list_append(execution->arena, execution->files, file);
    return true;
}

#define TEXT(key, words) "\"" key "\": {\"type\": \"string\", \"description\": \"" words "\"}"
#define SCHEMA(required, properties)                                                                                   \
    "{\"type\": \"object\", \"required\": [" required "], \"properties\": {" properties "}}"
#define PATH TEXT("path", "In /workspace")

/* clang-format off */
const LzTool lz_tools[] = {
    {"run_code",
     "Run code in a sandbox, in /workspace. Files there stay from one call to the next; variables do not. "
     "A process that is started in the background, such as a server, keeps running for later calls; send its output to "
     "a file, since what it prints after this call is dropped. "
     "If the run hits a limit or is denied something, the result has a hint.",
     SCHEMA("\"code\"", TEXT("code", "The program") ","
            "\"language\": {\"type\": \"string\", \"enum\": [\"python\", \"bash\", \"javascript\"], \"default\": \"python\"},"
            TEXT("stdin", "Its standard input") "," TEXT("timeout", "Such as 30s, to stop it sooner than the policy does")),
     prepare_code, lz_mcp_present_run},
    {"read_file", "Read a text file or an image in the sandbox, or list the files below a directory such as '.'.",
     SCHEMA("\"path\"", PATH), prepare_read, lz_mcp_present_read},
    {"write_file", "Write a text file in the sandbox, with any directories that it needs.",
     SCHEMA("\"path\", \"content\"", PATH "," TEXT("content", "All of the file")), prepare_write, lz_mcp_present_write},
    {0},
};
/* clang-format on */
