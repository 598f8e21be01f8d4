#include "base/patience.h"
#include "cgroup/files.h"
#include "cgroup/systemd.h"

#include <signal.h>
#include <string.h>

static bool remove_one(int parent_fd, const char *name, void *data, GError **error) {
    return unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || lz_fail(error, errno, "remove cgroup '%s'", name);
}

/* They may have gained other containers, and then stay. */
static void remove_parents(const LzCgroupDir *dir) {
    g_autofree char *path = g_strdup(dir->path);
    for (uint32_t i = 0; i < dir->new_parents && strchr(path, '/'); i++) {
        *strrchr(path, '/') = '\0';
        if (rmdir(path) < 0 && errno != ENOENT)
            return;
    }
}

static bool remove_dir(const LzCgroup *cgroup, LzCgroupDir *dir, GError **error) {
    LzCgroup alone = {.dirs = {dir, 1}, .v2 = cgroup->v2};
    LzPatience patience = {0};
    while (rmdir(dir->path) < 0 && errno != ENOENT) {
        g_autoptr(GArray) pids = lz_cgroup_pids(&alone, error);
        if (!pids)
            return false;
        if (pids->len > 0 && lz_cgroup_owner(cgroup, dir) != LZ_OURS)
            return true;
        if (pids->len > 0 && !(lz_cgroup_signal(cgroup, SIGKILL, error) && lz_cgroup_signal(&alone, SIGKILL, error)))
            return false;
        if (lz_cgroup_walk(dir->path, remove_one, NULL, error))
            break;
        if ((*error)->code != EBUSY || !lz_patience_wait(&patience))
            return false;
        g_clear_error(error);
    }
    remove_parents(dir);
    return true;
}

bool lz_cgroup_remove(const LzCgroup *cgroup, GError **error) {
    LZ_EACH (dir, cgroup->dirs)
        if (!remove_dir(cgroup, dir, error))
            return false;
    return !cgroup->unit.name || lz_systemd_stop(cgroup, error);
}
