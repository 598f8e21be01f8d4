/* What is stored about a container. man/lazaret-state.5.md describes the format. */
#pragma once

#include "cgroup/cgroup.h"
#include "linux/identity.h"

/* Raise it with any change that an older lazaret would misread, and keep reading the older ones. */
enum { LZ_STATE_VERSION = 1 };

typedef struct {
    uint32_t version;
    const char *id, *oci_version, *bundle, *rootfs, *created;
    uint32_t owner;
    LzPairs annotations;
    LzCgroup cgroup;
    bool own_pid_namespace; /* If so, all its processes die with the first. */
    bool later_hooks;       /* Whether start and delete must read the config. */
    uint64_t root_mount_id; /* If the root is mounted in the runtime's own namespace. */
    bool guarded;           /* See runtime/guard.h. */
    LzIdentity init, guard; /* Zeroed until the container has been created. */
} LzState;

char *lz_state_format(const LzState *state);

/* The error's code is ENOTSUP if a newer lazaret wrote the text. */
bool lz_state_parse(LzArena *arena, const char *text, size_t size, LzState *out, GError **error);
