/* The systemd driver. For src/cgroup only.
 *
 * systemd makes a scope and delegates it, and all else happens in SCOPE/container just as without systemd. It never
 * writes below a delegated unit, so no reload can undo a limit there.
 *
 * It removes a scope the moment that it is empty, which is before containerd has read whether the last process was
 * killed for lack of memory. So a keeper, which only sleeps, stays in SCOPE/keeper until the container is deleted. */
#pragma once

#include "cgroup/settings.h"

/* Fills in the unit from "SLICE:PREFIX:NAME", and returns the container's path in each hierarchy. */
const char *lz_systemd_plan(LzArena *arena, const LzCgroupRequest *request, LzUnit *out, GError **error);

bool lz_systemd_start(const LzCgroup *cgroup, const GArray *settings, GError **error);
bool lz_systemd_update(const LzCgroup *cgroup, const GArray *settings, GError **error);
bool lz_systemd_stop(const LzCgroup *cgroup, GError **error);

/* Has systemd move a process into dir, which lies in the scope. */
bool lz_systemd_attach(const LzCgroup *cgroup, const LzCgroupDir *dir, pid_t pid, GError **error);

/* systemd_properties.c. What the scope must have as well: weights, which count only among siblings, and the limits
 * that monitoring reads there. Each is NAME=VALUE, as lazaret-systemd takes it. */
LzStrings lz_systemd_properties(LzArena *arena, const GArray *settings, bool v2);

/* From the annotations org.systemd.property.NAME. */
bool lz_systemd_annotated_properties(LzArena *arena, LzPairs annotations, LzStrings *out, GError **error);
