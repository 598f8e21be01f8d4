#include "warden/announce.h"
#include "policy/calls.h"

#include <sys/prctl.h>
#include <sys/stat.h>

bool lz_announce_describe(const LzContainer *container, const LzTerms *terms, LzTarget *out, GError **error) {
    const LzCgroupDir *dir = lz_cgroup_find(&container->state.cgroup, "pids");
    struct stat st;
    if (terms->policy.tier == LZ_TIER_GVISOR) /* The namespaces that runsc makes would count as escapes. */
        return lz_fail(error, 0, "'%s' runs in gVisor, where its programs and calls cannot be seen", container->id);
    if (!dir)
        return lz_fail(error, 0, "'%s' has no pids cgroup to know its processes by", container->id);
    if (stat(dir->path, &st) < 0)
        return lz_fail(error, errno, "find cgroup '%s'", dir->path);
    *out = (LzTarget){
        .cgroup = st.st_ino,
        .own_init = terms->role == LZ_FOR_SANDBOX ? (uint32_t) container->state.init.pid : 0,
        .may_nest = lz_calls_profile(&terms->policy) == LZ_CALLS_BROWSER,
        .capabilities = lz_terms_have_several_users(terms) ? LZ_ROOT_CAPABILITIES : 0,
    };
    g_strlcpy(out->id, container->id, sizeof out->id);
    return true;
}

void lz_announce(const LzContainer *container, const LzTerms *terms, const char *data) {
    LzAnnouncement news;
    struct stat st;
    if (stat(data, &st) < 0 || !lz_announce_describe(container, terms, &news.target, NULL))
        return;
    news.data_device = st.st_dev;
    news.data_inode = st.st_ino;
    prctl(LZ_PR_ANNOUNCE, &news, 0, 0, 0);
}
