#include "runtime/hooks.h"
#include "base/log.h"
#include "base/process.h"

static const LzStatus status_during[LZ_HOOK_KINDS] = {
    [LZ_HOOK_PRESTART] = LZ_CREATING,         [LZ_HOOK_CREATE_RUNTIME] = LZ_CREATING,
    [LZ_HOOK_CREATE_CONTAINER] = LZ_CREATING, [LZ_HOOK_START_CONTAINER] = LZ_CREATED,
    [LZ_HOOK_POSTSTART] = LZ_RUNNING,         [LZ_HOOK_POSTSTOP] = LZ_STOPPED,
};

bool lz_hooks_run(const LzContainer *container, LzHookKind kind, pid_t pid, const char *const *env, GError **error) {
    if (!container->config || !container->config->hooks[kind].count)
        return true;
    LzHooks hooks = container->config->hooks[kind];
    bool in_container = kind == LZ_HOOK_CREATE_CONTAINER || kind == LZ_HOOK_START_CONTAINER;
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_container_describe(container, status_during[kind], pid, writer);
    lz_writer_object_end(writer);
    g_autofree char *state = lz_writer_finish(writer);

    LZ_EACH (hook, hooks) {
        LzProgram program = {
            .path = hook->path,
            .argv = hook->args.count ? hook->args.items : (const char *[]){hook->path, NULL},
            .env = hook->env.count || (hook->env.items && !env) ? hook->env.items : env,
            .directory = in_container ? NULL : container->state.bundle,
            .input = state,
            .timeout_seconds = hook->timeout ? *hook->timeout : 0,
        };
        if (lz_process_run(&program, NULL, error))
            continue;
        lz_error_prefix(error, "error running %s hook #%td: '%s'", lz_hook_fields[kind].key, hook - hooks.items,
                        hook->path);
        if (kind != LZ_HOOK_POSTSTOP)
            return false;
        lz_log_warning("%s", (*error)->message);
        g_clear_error(error);
    }
    return true;
}
