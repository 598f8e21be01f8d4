/* The command line, one word to a line. The commands that read values do run, but against the stand-ins below. */
#include "base/log.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/places.h"
#include "fuzz.h"

#include <signal.h>
#include <string.h>

/* Warnings would fill the log. */
void __wrap_lz_log_warning(const char *format, ...) {
}

LzContainer *__wrap_lz_container_find(const char *root, const char *id, GError **error) {
    static const char *inheritable[] = {"CAP_KILL", NULL};
    static const LzCapabilities capabilities = {.inheritable = {inheritable, 1}};
    static const LzConfig config = {.process = {.cwd = "/", .capabilities = &capabilities}};
    LzContainer *container = lz_container_new(root, id, error);
    if (container)
        container->config = &config;
    return container;
}

bool __wrap_lz_flag_read_json(const LzCall *call, const char *name, const LzType *type, void *out, GError **error) {
    return lz_fail(error, 0, "no files here");
}

bool __wrap_lz_foreground_hold_signals(GError **error) {
    return true;
}

static bool exec(LzContainer *container, const LzProcess *process, const LzOptions *options, LzAttachment *out,
                 GError **error) {
    g_assert(process->args.count > 0 && !process->args.items[process->args.count]);
    return lz_fail(error, 0, "nothing runs here");
}

static bool before_update(LzContainer *container, LzResources *resources, GError **error) {
    return true;
}

bool __wrap_lz_runtime_kill(LzContainer *container, int signal, bool all, GError **error) {
    g_assert(signal >= 0 && signal <= SIGRTMAX);
    return true;
}

bool __wrap_lz_runtime_update(LzContainer *container, const LzResources *resources, GError **error) {
    fuzz_resources(container->arena, resources);
    return true;
}

bool __wrap_lz_policy_open(LzArena *arena, const char *dir, const char *name_or_path, LzPolicy *out, GError **error) {
    return lz_policy_parse(arena, "{}", strlen("{}"), out, error);
}

/* What the flags make of a policy is stored as text, and so must read back. */
static bool read_policy(const LzCall *call, GError **error) {
    LzPolicy policy;
    if (!lz_places_open_policy(call, NULL, &policy, error))
        return false;
    g_autofree char *text = lz_policy_format(&policy);
    lz_policy_parse(call->arena, text, strlen(text), &policy, error);
    g_assert_no_error(*error);
    return true;
}

static void read_text(const char *text) {
    int64_t number = 0;
    cpu_set_t set;
    g_assert(!lz_text_size(text, &number) || number >= 0);
    g_assert(!lz_text_duration(text, &number) || number >= 0);
    lz_text_ranges(text, &set);
    g_autofree char *escaped = lz_log_escape(text);
    g_assert(g_utf8_validate(escaped, -1, NULL));
}

static bool dispatch(LzCall *call, LzStrings words, GError **error) {
    const LzCommand *command = &lz_command_global;
    if (!lz_flags_parse(command, words, call, error))
        return false;
    while (command->commands) {
        if (!call->args.count)
            return true;
        command = lz_command_find(command, call->args.items[0], error);
        if (!command || !lz_flags_parse(command, (LzStrings){call->args.items + 1, call->args.count - 1}, call, error))
            return false;
    }
    if (!lz_flags_check_args(command, call, error))
        return false;
    if (command->shared_flags == lz_place_flags)
        return read_policy(call, error);
    if (command == &lz_command_exec || command == &lz_command_update || command == &lz_command_kill
        || command == &lz_command_events)
        return command->run(call, error);
    LzOptions options;
    bool json = false;
    return lz_options_read(call, false, &options, error) && lz_flag_wants_json(call, &json, error);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autofree char *text = g_strndup(data, size);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 256);
    LzStrings words = {(const char **) lines, g_strv_length(lines)};
    LZ_EACH (word, words)
        read_text(*word);
    static const LzDriver driver = {.exec = exec, .before_update = before_update};
    GError *error = NULL;
    fuzz_outcome(dispatch(&(LzCall){.arena = arena, .driver = &driver, .root = "/nonexistent"}, words, &error), &error);
    return 0;
}
