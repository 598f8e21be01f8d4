#include "base/arena.h"

LzArena *lz_arena_new(void) {
    return (LzArena *) g_ptr_array_new_with_free_func(g_free);
}

void lz_arena_free(LzArena *arena) {
    g_ptr_array_unref((GPtrArray *) arena);
}

void *lz_arena_keep(LzArena *arena, void *memory) {
    g_ptr_array_add((GPtrArray *) arena, memory);
    return memory;
}
