/* Which devices a container may use. Rules start from "deny all", and for each kind of access the last match decides.
 */
#pragma once

#include "cgroup/cgroup.h"

/* Applies the config's rules, followed by those for the devices that every container gets. */
bool lz_cgroup_limit_devices(const LzCgroup *cgroup, LzDeviceRules rules, bool rootless, GError **error);

/* v1 knows only a default and its exceptions. Rules that need more are an error. */
bool lz_devices_reduce(LzArena *arena, LzDeviceRules rules, bool *out_allow, LzDeviceRules *out_exceptions,
                       GError **error);

/* devices_bpf.c: the same on v2. */
bool lz_devices_attach_filter(const char *path, LzDeviceRules rules, GError **error);
