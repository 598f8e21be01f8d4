/* What the commands that start a process share. */
#pragma once

#include "cli/command.h"
#include "runtime/runtime.h"

/* Those of create, which run has too. */
extern const LzFlag lz_create_flags[];

bool lz_options_read(const LzCall *call, bool detach, LzOptions *out, GError **error);
