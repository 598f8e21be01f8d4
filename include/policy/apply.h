/* Turns an OCI config into a tighter one. These make no privileged call. */
#pragma once

#include "oci/config.h"
#include "policy/policy.h"

#include <linux/capability.h>

#define LZ_WORKSPACE "/workspace"
#define LZ_NAMESPACE_ANNOTATION "io.kubernetes.cri.sandbox-namespace" /* Only a pod's containers have it. */

/* Whom the container is for. */
typedef enum { LZ_FOR_CALLER, LZ_FOR_PAUSE, LZ_FOR_SANDBOX } LzRole;

/* A policy, and what became of it on this machine. Stored with the container. */
typedef struct {
    LzPolicy policy;
    uint32_t role;        /* LzRole. */
    const char *apparmor; /* The profile, or NULL. */
    const char *data;     /* Where an exec finds its approver. Only if the policy needs one. */
    bool landlock;
    bool egress; /* False only for a pod that began under a lazaret that did not filter its traffic. */
} LzTerms;

/* All that a sandbox's root may do, and only to the sandbox's own files, processes and ports: what package managers
 * and servers need. */
#define LZ_ROOT_CAPABILITIES                                                                                           \
    (1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID | 1U << CAP_KILL                   \
     | 1U << CAP_SETGID | 1U << CAP_SETUID | 1U << CAP_NET_BIND_SERVICE)

/* apply.c. An OCI caller's container has the caller's users and root, whatever the policy says of a sandbox's. */
bool lz_terms_have_several_users(const LzTerms *terms);
bool lz_terms_have_disk(const LzTerms *terms);

/* Where the tmpfs of limits.workspace is. With a disk, the workload has only /dev/shm on that. */
const char *lz_terms_tmpfs_path(const LzTerms *terms);

bool lz_terms_apply(LzArena *arena, const LzTerms *terms, LzConfig *config, GError **error);

/* Whether the warden shows the container its own limits in place of the machine's, and so answers these calls. */
#define LZ_VIEW_CALLS "sched_getaffinity sysinfo"
bool lz_terms_have_view(const LzTerms *terms, const LzConfig *config);

/* For an exec. What process leaves out, it inherits from the tightened config. */
bool lz_terms_apply_to_process(LzArena *arena, const LzTerms *terms, LzProcess *process, GError **error);

/* The names for a verdict's "enforced". */
LzStrings lz_terms_enforced(LzArena *arena, const LzTerms *terms, bool has_userns);

/* resources.c. Of two limits the lower wins. */
bool lz_terms_cap_resources(LzArena *arena, const LzTerms *terms, LzResources *resources, GError **error);

/* The same for an update, where what is left out stays as it is. */
bool lz_terms_cap_update(LzArena *arena, const LzTerms *terms, LzResources *resources, GError **error);
