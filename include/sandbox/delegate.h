/* A command that process 1 starts: see sandbox/init.h. For src/sandbox only. */
#pragma once

#include "sandbox/owner.h"

/* delegate.c. For a pool: starts its program ahead, or else a process that can become any command. */
bool lz_delegate_prepare(LzOwner *owner, GError **error);

/* It gets the order's stdio, or else pipes that the caller is given. Returns when it or the warden has ended, the
 * caller ends it, or the time has come. */
bool lz_delegate_run(LzOwner *owner, const LzErrand *errand, int64_t deadline, GError **error);

/* The same for Wasmer's compiler, which comes before a module. */
bool lz_delegate_run_compiler(LzOwner *owner, LzStrings command, const int stdio[LZ_STREAMS], int preload_fd,
                              int64_t deadline, GError **error);

/* Kills every process but process 1, the engine and the proxy. False unless the sandbox is then fit for another. */
bool lz_delegate_end(LzOwner *owner);

/* module.c. Gives its key in the cache, or NULL if the run has ended on the way. */
bool lz_module_prepare(LzOwner *owner, const char *name, int64_t deadline, const char **out_key, GError **error);
