/* What update --resources reads. */
#include "fuzz.h"
#include "json_mutator.h"

/* Warnings would fill the log. */
void __wrap_lz_log_warning(const char *format, ...) {
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    g_autoptr(LzArena) arena = lz_arena_new();
    GError *error = NULL;
    LzResources resources = {0};
    if (fuzz_outcome(lz_schema_read(arena, &lz_resources_type, data, size, &resources, &error), &error))
        fuzz_resources(arena, &resources);
    return 0;
}
