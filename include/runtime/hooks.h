#pragma once

#include "runtime/container.h"

/* Runs the hooks of one kind in order, here and as we are. Those that name no environment get env, or ours if that is
 * NULL. The first failure ends the list, except that poststop hooks only warn. */
bool lz_hooks_run(const LzContainer *container, LzHookKind kind, pid_t pid, const char *const *env, GError **error);
