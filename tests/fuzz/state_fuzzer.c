/* Stored state. Whatever is read can be written, and then reads the same. */
#include "fuzz.h"
#include "json_mutator.h"
#include "runtime/state.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    g_autoptr(LzArena) arena = lz_arena_new();
    GError *error = NULL;
    LzState state, again;
    if (!fuzz_outcome(lz_state_parse(arena, data, size, &state, &error), &error))
        return 0;
    if (state.init.pid < 0) /* Reads as a process that has gone, and is never written. */
        return 0;
    g_autofree char *text = lz_state_format(&state);
    lz_state_parse(arena, text, strlen(text), &again, &error);
    g_assert_no_error(error);
    g_autofree char *second = lz_state_format(&again);
    g_assert_cmpstr(text, ==, second);
    return 0;
}
