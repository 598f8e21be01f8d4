/* The id maps of user namespaces. */
#pragma once

#include "oci/mount.h"

/* Maps the new user namespace of our child pid. */
bool lz_userns_map(pid_t pid, LzIdMap uids, LzIdMap gids, GError **error);

/* Opens the user namespace that process pid is in. */
bool lz_userns_open(pid_t pid, int *out_fd, GError **error);

/* Makes a user namespace with no process in it, for an id-mapped mount. */
bool lz_userns_new(LzIdMap uids, LzIdMap gids, int *out_fd, GError **error);
