/* What execve() needs, worked out inside the container's root. */
#pragma once

#include "oci/process.h"

/* Of several values for one name the last wins. A missing or empty HOME comes from /etc/passwd under root_fd. */
LzStrings lz_program_environment(LzArena *arena, LzStrings given, int root_fd, uint32_t uid);

/* The codes of the errors below. They are no errno, but minus the status that a shell would give. */
enum { LZ_PROGRAM_UNFIT = -126, LZ_PROGRAM_MISSING = -127 };

/* Finds name as a shell would, with our present credentials. Callers match the words of the error. */
const char *lz_program_find(LzArena *arena, const char *name, LzStrings env, GError **error);

/* Returns only on failure. */
bool lz_program_exec(const char *path, LzStrings args, LzStrings env, GError **error);
