/* An arena owns many allocations and frees them together, so that parsed structs need no destructors. */
#pragma once

#include <glib.h>

typedef struct LzArena LzArena;

LzArena *lz_arena_new(void);
void lz_arena_free(LzArena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LzArena, lz_arena_free)

/* Takes over memory from g_malloc(), and returns it. */
void *lz_arena_keep(LzArena *arena, void *memory);

#define lz_arena_array(arena, Type, count) ((Type *) lz_arena_keep(arena, g_new0(Type, count)))
#define lz_arena_printf(arena, ...) ((char *) lz_arena_keep(arena, g_strdup_printf(__VA_ARGS__)))
