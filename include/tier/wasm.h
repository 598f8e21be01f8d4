/* What a supervisor needs to run a module: see src/supervisor/wasm.c. */
#pragma once

#include "tier/engine.h"
#include "tier/wasm_preload.h"

/* wasm.c. The first reads a module on stdin and writes it compiled. The second runs one from the cache. Neither gets
 * the workload's variables as its own, since those could load native code into it. */
LzStrings lz_wasm_compile_command(LzArena *arena, const LzEngine *engine);
LzStrings lz_wasm_run_command(LzArena *arena, const LzEngine *engine, const char *key, LzStrings command,
                              LzStrings env);
extern const LzStrings lz_wasm_env;

/* Both need a new file with the library of wasm_preload.c, as LZ_WASM_PRELOAD_FD. Once one has run, the second function
 * fails unless it has loaded that. */
bool lz_wasm_preload_open(int *out_fd, GError **error);
bool lz_wasm_preload_check(const LzEngine *engine, int fd, GError **error);
extern const unsigned char lz_wasm_preload[];
extern const size_t lz_wasm_preload_size;

/* wasm_cache.c. An engine can neither write to it nor list it, and a module does not see it. We name an entry by the
 * module that we handed to the compiler, so one that subverts that can spoil only its own. */
const char *lz_wasm_cache_make(const LzEngine *engine, GError **error);

/* With the module added, its string is the key. */
GChecksum *lz_wasm_cache_begin_key(const LzEngine *engine);

/* The key of that module's entry for this process alone, to be freed. */
char *lz_wasm_cache_own_key(const char *key);

bool lz_wasm_cache_has(const LzEngine *engine, const char *key);

/* An entry that is being written. Each step copies up to size more bytes of the file, and the last puts the entry in
 * place. To free it before that leaves nothing. */
typedef struct LzWasmDraft LzWasmDraft;
LzWasmDraft *lz_wasm_draft_new(const LzEngine *engine, const char *key, int compiled_fd, GError **error);
bool lz_wasm_draft_step(LzWasmDraft *draft, int compiled_fd, size_t size, bool *out_is_stored, GError **error);
void lz_wasm_draft_free(LzWasmDraft *draft);
