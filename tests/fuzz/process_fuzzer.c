/* What exec --process reads, and the environment that is built from it. */
#include "fuzz.h"
#include "json_mutator.h"
#include "linux/program.h"

#include <string.h>

/* Warnings would fill the log. */
void __wrap_lz_log_warning(const char *format, ...) {
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    g_autoptr(LzArena) arena = lz_arena_new();
    GError *error = NULL;
    LzProcess process = {0};
    if (!fuzz_outcome(lz_schema_read(arena, &lz_process_type, data, size, &process, &error), &error))
        return 0;
    g_assert(process.args.count > 0 && process.cwd[0] == '/');
    LzStrings env = lz_program_environment(arena, process.env, -1, process.user.uid);
    const char *home = g_environ_getenv((char **) env.items, "HOME");
    g_assert(home && *home && g_strv_length((char **) env.items) == env.count);
    for (size_t i = 0; i < env.count; i++)
        for (size_t later = i + 1; later < env.count; later++)
            g_assert(strncmp(env.items[i], env.items[later], strcspn(env.items[i], "=") + 1) != 0);
    return 0;
}
