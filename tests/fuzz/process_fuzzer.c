/* What exec --process reads, and the environment that is built from it. */
#include "fuzz.h"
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
    g_assert(home && *home && !env.items[env.count]);
    LZ_EACH (entry, env)
        for (const char **later = entry + 1; *later; later++)
            g_assert(strncmp(*entry, *later, strcspn(*entry, "=") + 1) != 0);
    return 0;
}
