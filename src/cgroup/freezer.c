#include "base/patience.h"
#include "cgroup/files.h"

#include <string.h>

typedef struct {
    const char *control, *freeze, *thaw;
    const char *status, *frozen;
} Freezer;

static const Freezer v1 = {"freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"};
static const Freezer v2 = {"cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"};

static const LzCgroupDir *find_freezer(const LzCgroup *cgroup, const Freezer **out) {
    const LzCgroupDir *dir = lz_cgroup_find(cgroup, "freezer");
    dir = dir ? dir : lz_cgroup_find(cgroup, "");
    *out = dir && *dir->controllers ? &v1 : &v2;
    return dir;
}

bool lz_cgroup_is_frozen(const LzCgroup *cgroup) {
    const Freezer *freezer = NULL;
    const LzCgroupDir *dir = find_freezer(cgroup, &freezer);
    g_autofree char *status = lz_cgroup_read(dir, freezer->status);
    return status && strstr(status, freezer->frozen);
}

bool lz_cgroup_ask_freezer(const LzCgroup *cgroup, bool frozen, GError **error) {
    const Freezer *freezer = NULL;
    const LzCgroupDir *dir = find_freezer(cgroup, &freezer);
    if (!dir)
        return !frozen || lz_fail(error, 0, "the container has no cgroup with a freezer");
    return lz_cgroup_write(dir, freezer->control, frozen ? freezer->freeze : freezer->thaw, error);
}

bool lz_cgroup_freeze(const LzCgroup *cgroup, GError **error) {
    LzPatience patience = {0};
    do { /* Asking again makes v1 try the processes that it missed. */
        if (!lz_cgroup_ask_freezer(cgroup, true, error))
            return false;
        if (lz_cgroup_is_frozen(cgroup))
            return true;
    } while (lz_patience_wait(&patience));
    lz_cgroup_ask_freezer(cgroup, false, NULL);
    return lz_fail(error, 0, "the container did not freeze within %d s", LZ_PATIENCE_SECONDS);
}

bool lz_cgroup_thaw(const LzCgroup *cgroup, GError **error) {
    return lz_cgroup_ask_freezer(cgroup, false, error) || lz_cgroup_forgive_removal(error);
}

static bool thaw_one(int parent_fd, const char *name, void *data, GError **error) {
    g_autofree char *path = g_build_filename(name, v1.control, NULL);
    return lz_file_write(parent_fd, path, v1.thaw, error);
}

bool lz_cgroup_thaw_all(const LzCgroup *cgroup, GError **error) {
    const Freezer *freezer = NULL;
    const LzCgroupDir *dir = find_freezer(cgroup, &freezer);
    /* On v2 a frozen process can die, so there is no need to go below. */
    return freezer == &v1 ? lz_cgroup_walk(dir->path, thaw_one, NULL, error) : lz_cgroup_thaw(cgroup, error);
}
