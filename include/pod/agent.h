/* What lazaret-agent does for an OCI caller. The functions stand in for those of runtime/runtime.h. */
#pragma once

#include "policy/apply.h"
#include "runtime/runtime.h"

#define LZ_CLUSTER "/etc/lazaret/cluster.yaml"

typedef struct {
    const char *data, *policies, *cluster;
} LzPlaces;

/* agent.c */
bool lz_agent_create(const LzPlaces *places, LzContainer *container, const LzOptions *options, LzAttachment *out,
                     GError **error);
bool lz_agent_exec(LzContainer *container, const LzProcess *process, const LzOptions *options, LzAttachment *out,
                   GError **error);

/* These two come before lz_runtime_start() and lz_runtime_update(). */
bool lz_agent_before_start(LzContainer *container, GError **error);
bool lz_agent_before_update(LzContainer *container, LzResources *resources, GError **error);

/* From containerd's annotations. */
typedef struct {
    const char *namespace, *uid, *sandbox_id; /* NULL if the container is not part of a pod. */
    const char *container_id;
    bool is_pause;
    uint64_t cpu_quota, cpu_period; /* Of the whole pod, or 0. Only the pause container is told. */
} LzPod;

/* admit.c. Refuses what no policy allows, and what this one does not. */
bool lz_pod_read(const LzConfig *config, const char *id, LzPod *out, GError **error);
bool lz_admit(LzArena *arena, LzConfig *config, const LzPolicy *policy, const LzPod *pod, bool *out_has_userns,
              GError **error);

/* volumes.c. Checks that the source of a bind mount is the pod's own, and has that very path mounted. */
bool lz_pod_pin_source(LzArena *arena, const LzPod *pod, LzMount *mount, GError **error);
