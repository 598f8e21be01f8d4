#include "sandbox/reach.h"
#include "base/text.h"

#include <stdlib.h>

enum { MAX_LINKS = 40 };

/* dir has no link in it. */
static bool check_directory(const LzPolicy *policy, const char *dir, const char *what, GError **error) {
    LZ_EACH (mount, policy->mounts) {
        g_autofree char *source = mount->writable ? realpath(mount->source, NULL) : NULL;
        if (source && lz_text_path_within(dir, source))
            return lz_fail(error, 0, "it %s in '%s', where the sandbox can write", what, mount->source);
    }
    return true;
}

/* Resolves path as the kernel would, from *dir and into it. */
static bool walk(const LzPolicy *policy, const char *path, LzReach rule, char **dir, int *links_left, GError **error) {
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *next = g_canonicalize_filename(name == names && !**name ? "/" : *name, *dir);
        g_autofree char *target = g_file_read_link(next, NULL);
        if (**name && (target || rule == LZ_NO_STEP)
            && !check_directory(policy, *dir, target ? "follows a link" : "lies", error))
            return false;
        if (target && --*links_left < 0)
            return lz_fail(error, ELOOP, "follow it");
        if (target && !walk(policy, target, rule, dir, links_left, error))
            return false;
        if (!target) {
            g_free(*dir);
            *dir = g_steal_pointer(&next);
        }
    }
    return true;
}

bool lz_reach_check(const LzPolicy *policy, const char *path, LzReach rule, GError **error) {
    g_autofree char *dir = policy->mounts.count ? realpath(g_path_is_absolute(path) ? "/" : ".", NULL) : NULL;
    int links_left = MAX_LINKS;
    return !policy->mounts.count
        || (dir ? walk(policy, path, rule, &dir, &links_left, error) : lz_fail(error, errno, "find our directory"));
}
