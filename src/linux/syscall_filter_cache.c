/* An entry is named by its key, and holds a digest of key and program, then the program. So a damaged entry, or one
 * under another's name, is a miss. The cache only saves time: when it cannot be used, the filter is compiled. */
#include "base/file.h"
#include "base/log.h"
#include "linux/syscall_filter.h"

#include <link.h>
#include <seccomp.h>
#include <string.h>
#include <sys/stat.h>

#define CACHE_DIR ".seccomp@cache" /* No container id has an "@". */
enum { DIGEST_SIZE = 32, MAX_ENTRIES = 256 };

static void add_number(GChecksum *sum, uint64_t number) {
    g_checksum_update(sum, (const guchar *) &number, sizeof number);
}

/* The notes of the program hold its build id, which stands for this code and for the libseccomp linked into it. */
static int add_build_id(struct dl_phdr_info *program, size_t size, void *sum) {
    for (size_t i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_type == PT_NOTE) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            g_checksum_update(sum, (const guchar *) (program->dlpi_addr + program->dlpi_phdr[i].p_vaddr),
                              (gssize) program->dlpi_phdr[i].p_memsz);
    return 1;
}

static void add_profile(GChecksum *sum, const LzSeccomp *profile) {
    add_number(sum, profile->default_action);
    add_number(sum, profile->architectures.count);
    LZ_EACH (arch, profile->architectures)
        add_number(sum, *arch);
    add_number(sum, profile->syscalls.count);
    LZ_EACH (rule, profile->syscalls) {
        add_number(sum, rule->action);
        add_number(sum, rule->names.count);
        LZ_EACH (name, rule->names)
            g_checksum_update(sum, (const guchar *) *name, (gssize) strlen(*name) + 1);
        add_number(sum, rule->args.count);
        LZ_EACH (arg, rule->args) {
            add_number(sum, arg->index);
            add_number(sum, arg->op);
            add_number(sum, arg->value);
            add_number(sum, arg->value_two);
        }
    }
}

static char *make_key(LzFilters profiles, LzFilter last) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    dl_iterate_phdr(add_build_id, sum);
    g_checksum_update(sum, (const guchar *) seccomp_version(), sizeof(struct scmp_version));
    add_number(sum, profiles.count);
    LZ_EACH (profile, profiles)
        add_profile(sum, *profile);
    g_checksum_update(sum, (const guchar *) last.items, (gssize) (last.count * sizeof *last.items));
    return g_strdup(g_checksum_get_string(sum));
}

static void make_digest(const char *key, const void *program, size_t size, uint8_t out[DIGEST_SIZE]) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    gsize room = DIGEST_SIZE;
    g_checksum_update(sum, (const guchar *) key, -1);
    g_checksum_update(sum, program, (gssize) size);
    g_checksum_get_digest(sum, out, &room);
}

/* Whoever can write an entry chooses the filter. */
static bool look_up(LzArena *arena, int state_fd, const char *key, LzFilter *out) {
    lz_autofd int cache_fd = lz_file_open_if_only_ours(state_fd, CACHE_DIR, S_IFDIR);
    lz_autofd int fd = cache_fd < 0 ? -1 : lz_file_open_if_only_ours(cache_fd, key, S_IFREG);
    size_t size = 0;
    char *entry = fd < 0 ? NULL : lz_arena_keep(arena, lz_file_read_fd(fd, key, &size, NULL));
    if (!entry || size <= DIGEST_SIZE)
        return false;
    uint8_t digest[DIGEST_SIZE];
    make_digest(key, entry + DIGEST_SIZE, size - DIGEST_SIZE, digest);
    *out = (LzFilter){(void *) (entry + DIGEST_SIZE), (size - DIGEST_SIZE) / sizeof *out->items};
    return memcmp(digest, entry, DIGEST_SIZE) == 0;
}

static bool store(int state_fd, const char *key, LzFilter filter, GError **error) {
    if (mkdirat(state_fd, CACHE_DIR, 0700) < 0 && errno != EEXIST)
        return lz_fail(error, errno, "make '%s'", CACHE_DIR);
    lz_autofd int cache_fd = lz_file_open_if_only_ours(state_fd, CACHE_DIR, S_IFDIR);
    if (cache_fd < 0)
        return lz_fail(error, 0, "'%s' is not a directory that only we can write", CACHE_DIR);
    g_auto(GStrv) entries = lz_file_list(cache_fd, ".", DT_UNKNOWN, NULL);
    if (entries && g_strv_length(entries) >= MAX_ENTRIES)
        for (char **entry = entries; *entry; entry++)
            unlinkat(cache_fd, *entry, 0);

    size_t size = filter.count * sizeof *filter.items;
    g_autofree uint8_t *entry = g_malloc(DIGEST_SIZE + size);
    make_digest(key, filter.items, size, entry);
    memcpy(entry + DIGEST_SIZE, filter.items, size);
    return lz_file_publish(cache_fd, key, entry, DIGEST_SIZE + size, 0600, error);
}

static bool compile(LzArena *arena, const LzSeccomp *profile, LzFilter *out, GError **error) {
    LzFilter reference = {0};
    LzAbis abis = {0};
    return (lz_filter_reference(arena, profile, &reference, &abis, error)
            && lz_filter_compact(arena, reference, abis, profile->default_action, out, error))
        || lz_wrap(error, "linux.seccomp");
}

static bool compile_chain(LzArena *arena, LzFilters profiles, LzFilter *filter, GError **error) {
    bool is_chain = profiles.count > 1 || filter->count;
    for (size_t i = profiles.count; i-- > 0;) {
        LzFilter earlier = {0};
        if (!compile(arena, profiles.items[i], &earlier, error)
            || !lz_filter_chain(arena, earlier, *filter, filter, error))
            return false;
    }
    return !is_chain || lz_filter_fuse(arena, filter, error);
}

bool lz_filter_prepend(LzArena *arena, LzFilters profiles, int state_fd, LzFilter *filter, GError **error) {
    if (!profiles.count)
        return true;
    g_autofree char *key = make_key(profiles, *filter);
    LzFilter cached = {0};
    if (look_up(arena, state_fd, key, &cached)) {
        *filter = cached;
        return true;
    }
    if (!compile_chain(arena, profiles, filter, error))
        return false;
    g_autoptr(GError) unsaved = NULL;
    if (!store(state_fd, key, *filter, &unsaved))
        lz_log_debug("the seccomp filter is not cached: %s", unsaved->message);
    return true;
}

bool lz_filter_get(LzArena *arena, const LzSeccomp *profile, int state_fd, LzFilter *out, GError **error) {
    *out = (LzFilter){0};
    return lz_filter_prepend(arena, (LzFilters){&profile, 1}, state_fd, out, error);
}
