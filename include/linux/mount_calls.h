/* The kernel's fd-based mount calls. A mount is built detached, and then attached onto an fd. */
#pragma once

#include "oci/mount.h"

#include <sys/mount.h>

#define LZ_READ_ONLY ((LzAttributes){.set = MOUNT_ATTR_RDONLY})

bool lz_mount_new(const char *type, const char *source, LzStrings data, uint64_t attributes, int *out_fd,
                  GError **error);
bool lz_mount_clone(int source_fd, bool recursive, int *out_fd, GError **error);
bool lz_mount_attach(int mount_fd, int target_fd, GError **error);

bool lz_mount_change(int mount_fd, LzAttributes attributes, bool recursive, GError **error);
bool lz_mount_propagate(int mount_fd, uint32_t flags, GError **error);
bool lz_mount_idmap(int mount_fd, int userns_fd, bool recursive, GError **error);
bool lz_mount_reconfigure(int mount_fd, LzStrings data, GError **error);

/* Clones source_fd with all below it, changes the attributes of all of that, and attaches it. */
bool lz_mount_bind(int source_fd, int target_fd, LzAttributes attributes, GError **error);

/* The id of the mount that path, which may be "", is on. */
bool lz_mount_id(int dir_fd, const char *path, uint64_t *out, GError **error);
