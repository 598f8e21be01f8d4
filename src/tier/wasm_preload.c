/* A library for LD_PRELOAD, which makes a Wasmer that has panicked end by SIGABRT.
 *
 * Wasmer runs a module on a pool's thread. A panic unwinds only that thread, and drops the module's WasiThreadHandle,
 * which records success for a thread that has no status yet. So Wasmer exits with 0. Its message proves nothing, as the
 * module shares its stderr. But Rust's panic hook asks for RUST_BACKTRACE, and a module cannot call getenv(). */
#include "tier/wasm_preload.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_bool has_panicked;

/* Errors that are no panic ask for RUST_BACKTRACE too, unless RUST_LIB_BACKTRACE is set: see wasm.c. Wasmer asks for
 * WASMER_DIR as it starts. The supervisor then learns that we hear it, from the offset of the file that we came in. */
char *getenv(const char *name) {
    size_t size = strlen(name);
    if (strcmp(name, "RUST_BACKTRACE") == 0)
        has_panicked = true;
    if (strcmp(name, "WASMER_DIR") == 0)
        lseek(LZ_WASM_PRELOAD_FD, 0, SEEK_SET);
    for (char **variable = environ; variable && *variable; variable++)
        if (strncmp(*variable, name, size) == 0 && (*variable)[size] == '=')
            return *variable + size + 1;
    return NULL;
}

__attribute__((destructor)) static void abort_after_panic(void) {
    if (has_panicked)
        abort();
}
