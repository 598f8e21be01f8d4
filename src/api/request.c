/* A request's JSON. Nothing in it is a path of the host's, and a limit in it is only ever compared with the policy's.
 */
#include "api/http.h"

#include <string.h>

enum { MAX_WORDS = 96 << 10, MAX_ITEMS = 4096, MAX_VARIABLES = 256, MAX_ID = 128 };

typedef struct {
    LzWishes wishes;
    LzErrand errand;
    const char *policy, *agent, *text, *base64;
    LzPairs files;
} Request;

#define FIELD(key, type, member)                                                                                       \
    { key, type, offsetof(Request, member), LZ_MAYBE }
#define LIMITS(fields) FIELD("limits", LZ_OBJECT(LzLimits, fields), errand.limits)
#define OF_ALL FIELD("env", &lz_pairs, errand.env), FIELD("files", &lz_pairs, files)
#define OF_A_SANDBOX FIELD("policy", &lz_string, policy), FIELD("agent", &lz_string, agent)
#define OF_A_COMMAND                                                                                                   \
    {"command", &lz_strings, offsetof(Request, errand.command), LZ_REQUIRED}, FIELD("stdin", &lz_string, text),        \
        FIELD("stdin_base64", &lz_string, base64), FIELD("outputs", &lz_strings, errand.outputs)

static const LzField run_fields[] = {
    FIELD("id", &lz_string, wishes.id), OF_A_SANDBOX, OF_A_COMMAND, OF_ALL, LIMITS(lz_limit_fields), {0}};
static const LzField create_fields[] = {OF_A_SANDBOX, OF_ALL, LIMITS(lz_limit_fields), {0}};
static const LzField exec_fields[] = {
    OF_A_COMMAND, OF_ALL, FIELD("stream", &lz_bool, wishes.streams), LIMITS(lz_limit_fields), {0}};
static const LzField *const fields_of[] = {
    [LZ_FOR_RUN] = run_fields, [LZ_FOR_CREATE] = create_fields, [LZ_FOR_EXEC] = exec_fields};

/* glib's decoder passes over whatever is not base64. */
static bool decode(LzArena *arena, const char *text, LzParcel *out, GError **error) {
    size_t digits = 0, padding = 0, size = 0;
    for (const char *c = text; *c; c++) {
        bool is_digit = g_ascii_isalnum(*c) || *c == '+' || *c == '/';
        if (is_digit ? padding > 0 : *c != '=' && *c != '\n' && *c != '\r')
            return lz_fail(error, 0, "expected base64");
        digits += is_digit;
        padding += *c == '=';
    }
    if ((digits + padding) % 4 || padding > 2)
        return lz_fail(error, 0, "expected base64, with its padding");
    out->data = lz_arena_keep(arena, g_base64_decode(text, &size));
    out->size = size;
    return true;
}

static bool read_files(LzTask *task, Request *request, GError **error) {
    LzArena *arena = task->arena;
    LzParcels *files = &request->errand.files;
    if (MAX(request->files.count, request->errand.outputs.count) > LZ_MAX_PARCELS)
        return lz_fail(error, 0, "more than the limit of %d files", LZ_MAX_PARCELS);
    files->items = lz_arena_array(arena, LzParcel, request->files.count + 1);
    LZ_EACH (file, request->files) {
        LzParcel *parcel = &files->items[files->count++];
        if (!lz_task_name_file(task, file->key, false, &parcel->name, error))
            return lz_wrap(error, "files");
        if (!decode(arena, file->value, parcel, error))
            return lz_wrap(error, "files: '%s'", parcel->name);
    }
    LZ_EACH (output, request->errand.outputs)
        if (!lz_task_name_file(task, *output, true, output, error))
            return lz_wrap(error, "outputs");
    return true;
}

static bool check_words(const LzErrand *errand, GError **error) {
    size_t size = 0;
    LZ_EACH (word, errand->command)
        size += strlen(*word) + 1;
    LZ_EACH (variable, errand->env) {
        if (!*variable->key || strchr(variable->key, '='))
            return lz_fail(error, 0, "env: '%.100s' is not the name of a variable", variable->key);
        size += strlen(variable->key) + strlen(variable->value) + 2;
    }
    if (errand->command.items && (!errand->command.count || !**errand->command.items))
        return lz_fail(error, 0, "command: expected a program and its arguments");
    return (size <= MAX_WORDS && errand->command.count <= MAX_ITEMS && errand->env.count <= MAX_VARIABLES)
        || lz_fail(error, 0, "command and env may hold %d KiB, in %d arguments and %d variables; send more as a file",
                   MAX_WORDS >> 10, MAX_ITEMS, MAX_VARIABLES);
}

static bool check_id(const char *id, GError **error) {
    return !id
        || (g_ascii_isalnum(*id) && strlen(id) <= MAX_ID
            && !id[strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:")])
        || lz_fail(error, 0, "id: expected up to %d letters, digits and -_.: of which the first is a letter or digit",
                   MAX_ID);
}

static bool read_input(LzArena *arena, const Request *request, LzParcel *out, GError **error) {
    *out = (LzParcel){.data = request->text, .size = request->text ? strlen(request->text) : 0};
    return !request->base64
        || ((!request->text || lz_fail(error, 0, "there is stdin too")) && decode(arena, request->base64, out, error))
        || lz_wrap(error, "stdin_base64");
}

bool lz_request_parse(const LzExchange *exchange, LzArena *arena, const LzType *type, void *out, GError **error) {
    size_t size = 0;
    const char *text = g_bytes_get_data(exchange->body, &size);
    const LzJson *json = size ? lz_json_parse(arena, text, size, error) : lz_json_parse(arena, "{}", 2, error);
    if (json && lz_schema_read_strictly(arena, type, json, out, error))
        return true;
    (*error)->code = -LZ_FAULT_REQUEST;
    return false;
}

static bool check_caller(const LzExchange *exchange, const Request *request, LzTask *task, GError **error) {
    bool has_token = exchange->policies.items;
    task->policy = request->policy ? request->policy : "default";
    task->errand.agent =
        lz_arena_keep(task->arena, g_strjoin("/", exchange->caller, has_token ? NULL : request->agent, NULL));
    if (has_token && request->agent && !g_str_equal(request->agent, exchange->caller))
        return lz_fail(error, -LZ_FAULT_FORBIDDEN, "agent: this token is for '%s'", exchange->caller);
    if (has_token && !lz_strings_have(exchange->policies, task->policy))
        return lz_fail(error, -LZ_FAULT_FORBIDDEN, "policy: this token may not use '%.100s'", task->policy);
    return !request->agent || lz_policy_is_name(request->agent)
        || lz_fail(error, -LZ_FAULT_REQUEST, "agent: expected a name of up to 63 letters, digits, - and _");
}

bool lz_request_read(const LzExchange *exchange, LzRequestKind kind, LzTask *task, LzWishes *out, GError **error) {
    Request request = {0};
    if (!lz_request_parse(exchange, task->arena, LZ_OBJECT(Request, fields_of[kind]), &request, error)
        || !check_id(request.wishes.id, error) || !check_words(&request.errand, error)
        || !read_files(task, &request, error) || !read_input(task->arena, &request, &task->input, error)) {
        (*error)->code = -LZ_FAULT_REQUEST;
        return false;
    }
    *out = request.wishes;
    task->errand = request.errand;
    task->errand.keeps = kind == LZ_FOR_CREATE;
    return kind == LZ_FOR_EXEC || check_caller(exchange, &request, task, error);
}
