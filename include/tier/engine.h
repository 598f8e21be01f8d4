/* How each engine is started in its sandbox: see policy/tiers.h.
 *
 * The supervisor talks to lazaret-init in every tier. Under gVisor that runs inside the engine, which passes its stdin
 * through, and which another lazaret-init has started. In a microVM it runs in the guest, and lazaret-vm starts QEMU.
 * For Wasm it runs on the host's kernel, and each command is a Wasmer. */
#pragma once

#include "oci/config.h"
#include "policy/policy.h"

typedef struct {
    LzArena *arena;
    const LzPolicy *policy;
    const char *data;

    /* What comes of it. Paths are the sandbox's, but for sources. */
    const char *found, *source; /* The engine's program on the host, before and after links are followed. */
    const char *program;
    LzStrings args; /* Of process 1. */
    LzPairs binds;  /* From a source to a path, read-only. */
    LZ_LIST(LzFile) files;
    const char *device; /* One of the host's to let it open, or NULL. */
} LzEngine;

/* engine.c. Fails if anything that the tier needs is missing. */
bool lz_engine_plan(LzEngine *engine, GError **error);

/* Shows a program of ours in the sandbox. */
bool lz_engine_bind_own(LzEngine *engine, const char *name, const char *path, GError **error);

/* What starts lazaret-init in a guest with so many CPUs. */
LzStrings lz_engine_guest_command(const LzEngine *engine, int64_t cpus);

/* gvisor.c, microvm.c and wasm.c. For engine.c. */
bool lz_gvisor_plan(LzEngine *engine, GError **error);
bool lz_microvm_plan(LzEngine *engine, GError **error);
bool lz_wasm_plan(LzEngine *engine, GError **error);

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
 * module that we handed to the compiler, so one that subverts that can spoil only its own. The second's result is to be
 * freed. */
const char *lz_wasm_cache_make(const LzEngine *engine, GError **error);
char *lz_wasm_cache_key(const LzEngine *engine, int module_fd, GError **error);
bool lz_wasm_cache_has(const LzEngine *engine, const char *key);
bool lz_wasm_cache_put(const LzEngine *engine, const char *key, int compiled_fd, GError **error);
