/* User, groups and capabilities. The first process and every exec go through the same routine. */
#pragma once

#include "oci/process.h"

typedef struct {
    uint64_t bounding, effective, inheritable, permitted, ambient;
} LzCapabilitySets;

/* names may be NULL, for none. Warns about what cannot be granted and is left out. */
bool lz_capabilities_resolve(const LzCapabilities *names, LzCapabilitySets *out, GError **error);

/* The names of all that this kernel has. */
LzStrings lz_capabilities_known(LzArena *arena);

/* For root. Takes uid as its own, and so becomes the owner of the next new user namespace. Keeps every privilege, and
 * with uid 0 is as before. */
bool lz_credentials_switch_uid(uid_t uid, GError **error);

/* For root. From now on it makes and opens files under these ids, with or without the capabilities that override modes
 * and owners. */
bool lz_credentials_use_files_as(uid_t uid, gid_t gid, bool overrides, GError **error);

/* In a user namespace, takes ids that are mapped there, without which no file can be made. Keeps every capability. */
bool lz_credentials_become_mapped(const LzUser *user, GError **error);

/* The same for the gid, and for the uid only where files are concerned, which lasts until execve(). */
bool lz_credentials_make_files_as(const LzUser *user, GError **error);

bool lz_credentials_apply(const LzUser *user, const LzCapabilitySets *sets, bool rootless, GError **error);

/* The same, but the uid and the gid stay as they are. */
bool lz_credentials_apply_but_ids(const LzUser *user, const LzCapabilitySets *sets, bool rootless, GError **error);
