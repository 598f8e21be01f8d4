/* What src/tier/wasm_preload.c shares with those that load it. It cannot include glib. */
#pragma once

/* Where Wasmer finds the library. */
enum { LZ_WASM_PRELOAD_FD = 3 };
