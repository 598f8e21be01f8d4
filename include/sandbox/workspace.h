/* For src/sandbox only. */
#pragma once

#include "policy/limits.h"
#include "runtime/container.h"

/* Fails if it holds more than that already. */
bool lz_workspace_resize(const LzContainer *container, LzWorkspaceSize size, GError **error);
