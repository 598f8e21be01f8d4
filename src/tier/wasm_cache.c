#include "base/file.h"
#include "tier/engine.h"

#include <stdlib.h>
#include <sys/stat.h>

#define MAX_BYTES (INT64_C(1) << 30)

/* An entry of version 2 also shows that its engine has passed lz_wasm_preload_check(). */
enum { KEY_VERSION = 2 };

static char *path_of(const LzEngine *engine, const char *key) {
    return g_build_filename(engine->data, "wasm", key, NULL);
}

const char *lz_wasm_cache_make(const LzEngine *engine, GError **error) {
    g_autofree char *dir = path_of(engine, NULL);
    if (g_mkdir_with_parents(dir, 0700) < 0 || chmod(dir, 0711) < 0)
        return lz_error_set(error, errno, "make '%s'", dir), NULL;
    return lz_arena_keep(engine->arena, g_canonicalize_filename(dir, NULL));
}

/* Another engine, or a newer one, compiles anew. */
char *lz_wasm_cache_key(const LzEngine *engine, int module_fd, GError **error) {
    struct stat st = {0};
    stat(engine->source, &st);
    g_autofree char *maker = g_strdup_printf("%d %s %ld %ld.%ld\n", KEY_VERSION, engine->source, st.st_size,
                                             st.st_mtime, st.st_mtim.tv_nsec);
    g_autoptr(GMappedFile) module = g_mapped_file_new_from_fd(module_fd, false, error);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    if (!module)
        return NULL;
    g_checksum_update(checksum, (const guchar *) maker, -1);
    g_checksum_update(checksum, (const guchar *) g_mapped_file_get_contents(module),
                      (gssize) g_mapped_file_get_length(module));
    return g_strdup(g_checksum_get_string(checksum));
}

bool lz_wasm_cache_has(const LzEngine *engine, const char *key) {
    g_autofree char *path = path_of(engine, key);
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

typedef struct {
    const char *name;
    struct stat st;
} Entry;

static int last_used_first(const void *a, const void *b) {
    time_t one = ((const Entry *) a)->st.st_mtime, other = ((const Entry *) b)->st.st_mtime;
    return (one < other) - (one > other);
}

static void make_room(int dir_fd, int64_t needed) {
    g_auto(GStrv) names = lz_file_list(dir_fd, ".", DT_REG, NULL);
    size_t count = names ? g_strv_length(names) : 0;
    g_autofree Entry *entries = g_new0(Entry, count + 1);
    for (size_t i = 0; i < count; i++)
        fstatat(dir_fd, entries[i].name = names[i], &entries[i].st, 0);
    qsort(entries, count, sizeof *entries, last_used_first);
    for (size_t i = 0; i < count; i++)
        if ((needed += entries[i].st.st_blocks * S_BLKSIZE) > MAX_BYTES)
            unlinkat(dir_fd, entries[i].name, 0);
}

bool lz_wasm_cache_put(const LzEngine *engine, const char *key, int compiled_fd, GError **error) {
    g_autofree char *dir = path_of(engine, NULL);
    g_autoptr(GMappedFile) compiled = g_mapped_file_new_from_fd(compiled_fd, false, error);
    lz_autofd int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!compiled || dir_fd < 0)
        return compiled && lz_fail(error, errno, "open '%s'", dir);
    size_t size = g_mapped_file_get_length(compiled);
    if (size > MAX_BYTES / 2)
        return lz_fail(error, 0, "compiled, it is larger than the limit of %d MiB", (int) (MAX_BYTES >> 21));
    make_room(dir_fd, (int64_t) size);
    mode_t before = umask(022);
    bool stored = lz_file_publish(dir_fd, key, g_mapped_file_get_contents(compiled), size, 0444, error);
    umask(before);
    return stored;
}
