/* For src/sandbox only. */
#pragma once

#include "policy/limits.h"
#include "runtime/container.h"

/* path is a part of its tmpfs that no mount of the policy's can cover. Fails if it holds more than that already. */
bool lz_workspace_resize(const LzContainer *container, const char *path, LzWorkspaceSize size, GError **error);
