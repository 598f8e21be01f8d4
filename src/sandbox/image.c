/* DATA/images/KEY is a bundle that skopeo and umoci made. It appears whole, by a rename, and never changes. */
#include "base/file.h"
#include "base/process.h"
#include "sandbox/layout.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { MAX_VARIABLES = 1000 };

static const char *const file_transports[] = {"oci", "oci-archive", "docker-archive", "dir", NULL};
static const char *const other_transports[] = {"docker-daemon", "containers-storage", NULL};

/* Returns the name as skopeo takes it. A file is known by its identity and age too, so a new build is a new image. */
static const char *resolve(LzArena *arena, const char *reference, const char **out_key) {
    g_auto(GStrv) parts = g_strsplit(reference, ":", 3);
    bool is_file = parts[1] && g_strv_contains(file_transports, parts[0]);
    bool is_whole = is_file || strstr(reference, "://") || (parts[1] && g_strv_contains(other_transports, parts[0]));
    const char *source = lz_arena_printf(arena, "%s%s", is_whole ? "" : "docker://", reference);
    struct stat st = {0};
    if (is_file && stat(lz_arena_printf(arena, "%s/index.json", parts[1]), &st) < 0)
        stat(parts[1], &st);
    const char *identity = lz_arena_printf(arena, "%s %ju %jd.%ld", source, (uintmax_t) st.st_ino,
                                           (intmax_t) st.st_mtim.tv_sec, st.st_mtim.tv_nsec);
    *out_key = lz_arena_keep(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1));
    return source;
}

static bool run(LzStrings argv, GError **error) {
    return lz_process_run(&(LzProgram){.argv = argv.items}, NULL, error) || lz_wrap(error, "%s", argv.items[0]);
}

static bool discard(const char *dir, GError **error) {
    return access(dir, F_OK) < 0
        || (run(LZ_STRINGS("chmod", "-R", "u+rwX", dir), error) && run(LZ_STRINGS("rm", "-rf", dir), error));
}

/* With --rootless every file is ours, and none is a device. The sandbox's user then reads them as anyone may. */
static bool unpack(LzArena *arena, const char *source, const char *work, const char *place, int dir_fd,
                   GError **error) {
    const char *layout = lz_arena_printf(arena, "%s/layout:image", work);
    const char *bundle = lz_arena_printf(arena, "%s/bundle", work);
    return (mkdir(work, 0700) == 0 || lz_fail(error, errno, "make '%s'", work))
        && run(LZ_STRINGS("skopeo", "copy", "--quiet", source, lz_arena_printf(arena, "oci:%s", layout)), error)
        && run(LZ_STRINGS("umoci", "unpack", "--rootless", "--image", layout, bundle), error)
        && run(LZ_STRINGS("chmod", "-R", "u+rwX,go+rX,a-s", bundle), error)
        && (syncfs(dir_fd) == 0 || lz_fail(error, errno, "write '%s' to disk", bundle))
        && (rename(bundle, place) == 0 || lz_fail(error, errno, "make '%s'", place));
}

/* One at a time, so that there is one place for what a killed run has left half done. */
static bool fill_cache(LzArena *arena, const char *dir, const char *source, const char *place, GError **error) {
    const char *work = lz_arena_printf(arena, "%s/unpacking", dir);
    lz_autofd int lock = g_mkdir_with_parents(dir, 0700) < 0 ? -1 : open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return lz_fail(error, errno, "lock '%s'", dir);
    if (access(place, F_OK) == 0)
        return true;
    bool unpacked = discard(work, error) && unpack(arena, source, work, place, lock, error);
    return discard(work, unpacked ? error : NULL) && unpacked;
}

static bool read_env(LzArena *arena, const char *place, LzStrings *out, GError **error) {
    static const LzField process_fields[] = {{"env", &lz_strings, 0, LZ_MAYBE}, {0}};
    const LzField fields[] = {{"process", LZ_OBJECT(LzStrings, process_fields), 0, LZ_REQUIRED}, {0}};
    LzStrings env = {0};
    size_t size = 0;
    g_autofree char *text = lz_file_read(AT_FDCWD, lz_arena_printf(arena, "%s/config.json", place), &size, error);
    if (!text || !lz_schema_read(arena, LZ_OBJECT(LzStrings, fields), text, size, &env, error))
        return false;
    if (env.count > MAX_VARIABLES)
        return lz_fail(error, 0, "it sets more than the limit of %d variables", MAX_VARIABLES);
    LZ_EACH (entry, env) /* umoci adds these two, for another user and a terminal. */
        if (!g_str_has_prefix(*entry, "HOME=") && !g_str_has_prefix(*entry, "TERM="))
            lz_list_append(arena, *out, *entry);
    return true;
}

bool lz_image_prepare(LzSandbox *sandbox, GError **error) {
    LzArena *arena = sandbox->container->arena;
    const char *data = sandbox->data, *reference = sandbox->terms.policy.root.image;
    const char *key = NULL, *source = resolve(arena, reference, &key);
    const char *dir = lz_arena_keep(arena, g_canonicalize_filename(lz_arena_printf(arena, "%s/images", data), NULL));
    const char *place = lz_arena_printf(arena, "%s/%s", dir, key);
    sandbox->tree = lz_arena_printf(arena, "%s/rootfs", place);
    return ((access(place, F_OK) == 0 || fill_cache(arena, dir, source, place, error))
            && read_env(arena, place, &sandbox->image_env, error))
        || lz_wrap(error, "root: image '%s'", reference);
}
