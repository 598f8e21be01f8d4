#include "base/file.h"
#include "base/text.h"
#include "tier/wasm.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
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
GChecksum *lz_wasm_cache_begin_key(const LzEngine *engine) {
    struct stat st = {0};
    stat(engine->source, &st);
    g_autofree char *maker = g_strdup_printf("%d %s %ld %ld.%ld\n", KEY_VERSION, engine->source, st.st_size,
                                             st.st_mtime, st.st_mtim.tv_nsec);
    GChecksum *checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *) maker, -1);
    return checksum;
}

char *lz_wasm_cache_own_key(const char *key) {
    static char *suffix;
    if (!suffix)
        suffix = lz_text_new_id();
    return g_strconcat(key, "-", suffix, NULL);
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

struct LzWasmDraft {
    int dir_fd, fd;
    char *key, *name; /* Should we be killed, the draft is an entry that nobody uses, and goes as those do. */
    off_t size, copied;
};

void lz_wasm_draft_free(LzWasmDraft *draft) {
    if (draft->fd >= 0)
        unlinkat(draft->dir_fd, draft->name, 0);
    lz_fd_clear(&draft->fd);
    lz_fd_clear(&draft->dir_fd);
    g_free(draft->key);
    g_free(draft->name);
    g_free(draft);
}

static bool open_draft(const LzEngine *engine, LzWasmDraft *draft, GError **error) {
    g_autofree char *dir = path_of(engine, NULL);
    if (draft->size < 0 || draft->size > MAX_BYTES / 2)
        return lz_fail(error, 0, "compiled, the module is larger than the limit of %d MiB", (int) (MAX_BYTES >> 21));
    draft->dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (draft->dir_fd < 0)
        return lz_fail(error, errno, "open '%s'", dir);
    make_room(draft->dir_fd, draft->size);
    draft->fd = openat(draft->dir_fd, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    return draft->fd >= 0 || lz_fail(error, errno, "write to '%s'", dir);
}

LzWasmDraft *lz_wasm_draft_new(const LzEngine *engine, const char *key, int compiled_fd, GError **error) {
    g_autofree char *id = lz_text_new_id();
    LzWasmDraft *draft = g_new(LzWasmDraft, 1);
    *draft = (LzWasmDraft){-1, -1, g_strdup(key), g_strconcat(id, LZ_DRAFT, NULL), lseek(compiled_fd, 0, SEEK_END), 0};
    if (!open_draft(engine, draft, error))
        g_clear_pointer(&draft, lz_wasm_draft_free);
    return draft;
}

bool lz_wasm_draft_step(LzWasmDraft *draft, int compiled_fd, size_t size, bool *out_is_stored, GError **error) {
    size_t left = (size_t) (draft->size - draft->copied);
    if (left > 0) {
        ssize_t copied = sendfile(draft->fd, compiled_fd, &draft->copied, MIN(size, left));
        return copied > 0 || lz_fail(error, copied < 0 ? errno : 0, "keep the compiled module");
    }
    if (fchmod(draft->fd, 0444) < 0 || renameat(draft->dir_fd, draft->name, draft->dir_fd, draft->key) < 0)
        return lz_fail(error, errno, "keep the compiled module");
    lz_fd_clear(&draft->fd);
    *out_is_stored = true;
    return true;
}
