/* The runtime's own process. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A process that enters a container shows it /proc/PID/exe. This moves the program onto a view of its file that
 * cannot be written, or else starts it again from one. It returns true once the program runs from there. */
bool lz_self_seal(char **argv, GError **error);

/* The path of a program installed beside this one, to be freed. */
char *lz_self_sibling(const char *name, GError **error);

/* Whether we lack the host's privileges: an ordinary user, or root of a user namespace. */
bool lz_self_is_rootless(void);

bool lz_self_check_kernel(GError **error);

/* Where all of this user's runs can meet, until the machine stops. NULL for an ordinary user with no session. */
const char *lz_self_runtime_directory(LzArena *arena);
