#include "cgroup/files.h"
#include "cgroup/settings.h"

static LzCgroup derive(LzArena *arena, const LzCgroup *cgroup, LzStrings controllers) {
    LzCgroup beside = {.v2 = cgroup->v2, .mark = cgroup->mark, .unit = cgroup->unit};
    /* Without the container's id in its name, by which monitors would take it for the container. */
    g_autofree char *unique = g_compute_checksum_for_string(G_CHECKSUM_SHA256, cgroup->mark, -1);
    LZ_EACH (dir, cgroup->dirs) {
        g_autofree char *parent = g_path_get_dirname(dir->path);
        const char *path = lz_arena_printf(arena, "%s/guard-%.16s", parent, unique);
        if (!controllers.count || lz_cgroup_is_among(dir->controllers, controllers))
            lz_list_append(arena, beside.dirs, ((LzCgroupDir){.controllers = dir->controllers, .path = path}));
    }
    return beside;
}

/* For its limits, and to be out of its caller's service. */
LzCgroup lz_cgroup_beside(LzArena *arena, const LzCgroup *cgroup) {
    return derive(arena, cgroup, LZ_STRINGS("cpu", "memory", "pids", "name=systemd"));
}

bool lz_cgroup_make_beside(const LzCgroup *beside, const LzResources *resources, GError **error) {
    LzResources within_parent = *resources;
    within_parent.cpu = (LzCpu){0};
    LZ_EACH (dir, beside->dirs)
        if (!lz_cgroup_make_dir(beside, dir, error))
            return false;
    /* v1 refuses a CPU quota above the parent's, which then is cap enough. */
    return lz_settings_apply(beside, resources, error)
        || (!beside->v2 && lz_forgive(error, EINVAL) && lz_settings_apply(beside, &within_parent, error));
}

bool lz_cgroup_remove_beside(const LzCgroup *cgroup, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzCgroup beside = derive(arena, cgroup, (LzStrings){0}); /* An earlier lazaret made it in every hierarchy. */
    beside.unit = (LzUnit){0};                               /* That goes with the container. */
    return lz_cgroup_remove(&beside, error);
}

static bool needs_beside(const LzCgroup *cgroup, bool rootless) {
    return cgroup->v2 || rootless;
}

LzCgroup lz_cgroup_outside(LzArena *arena, const LzCgroup *cgroup, bool rootless) {
    LzCgroup beside = derive(arena, cgroup, LZ_STRINGS("cpu", "cpuacct", "memory", "pids"));
    LzCgroup outside = {.v2 = cgroup->v2, .mark = cgroup->mark, .unit = cgroup->unit, .enter_late = cgroup->v2};
    LZ_EACH (dir, beside.dirs) {
        if (!needs_beside(cgroup, rootless))
            dir->path = lz_arena_keep(arena, g_path_get_dirname(dir->path));
        if (cgroup->v2 || *dir->controllers) /* On a hybrid machine, v2 limits nothing. */
            lz_list_append(arena, outside.dirs, *dir);
    }
    return outside;
}

bool lz_cgroup_make_outside(const LzCgroup *cgroup, bool rootless, GError **error) {
    if (!needs_beside(cgroup, rootless))
        return true;
    g_autoptr(LzArena) arena = lz_arena_new();
    LzCgroup outside = lz_cgroup_outside(arena, cgroup, rootless);
    return lz_cgroup_make_beside(&outside, &(LzResources){0}, error);
}

/* What lies beside a directory is found by way of that, so it must then stay in the list. */
void lz_cgroup_remove_empty(LzCgroup *cgroup, bool rootless) {
    size_t kept = 0;
    LZ_EACH (dir, cgroup->dirs)
        if (cgroup->unit.name || rmdir(dir->path) < 0 || dir->new_parents || needs_beside(cgroup, rootless))
            cgroup->dirs.items[kept++] = *dir;
    cgroup->dirs.count = kept;
}
