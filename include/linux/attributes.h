/* Settings of this process that the workload inherits. Each does nothing where the config is silent. */
#pragma once

#include "oci/config.h"

/* These two need the host's privileges, so they come before any user namespace. */
bool lz_attributes_raise_hard_limits(const LzProcess *process, GError **error);
bool lz_attributes_set_oom_score(int proc_fd, pid_t pid, const LzProcess *process, GError **error); /* 0 for ours. */

bool lz_attributes_set_limits(const LzProcess *process, GError **error);

/* Scheduler, I/O priority, personality and memory policy. */
bool lz_attributes_tune(const LzConfig *config, const LzProcess *process, GError **error);

/* NULL allows every CPU of the cpuset, whatever the runtime itself was pinned to. */
bool lz_attributes_set_affinity(const LzRanges *cpus, GError **error);

/* Leaves the caller's session keyring, and the keys in it, behind. */
bool lz_attributes_new_keyring(GError **error);

bool lz_attributes_set_names(const LzConfig *config, GError **error);
