/* What runs in a jail, on libarchive. Neither returns to a caller that lives on, so little is freed. The locale stays
 * "C", in which names pass as the bytes that they are. */
#include "files/tar.h"
#include "image/image.h"
#include "storage/tree.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { PIECE = 256 << 10 };

static bool fail_in(struct archive *archive, GError **error) {
    const char *why = archive_error_string(archive);
    return lz_fail(error, 0, "%s", why ? why : "the archive is damaged");
}

bool lz_archive_decompress(void *unused, GError **error) {
    static char buffer[PIECE];
    struct archive *in = archive_read_new();
    struct archive_entry *entry = NULL;
    archive_read_support_filter_gzip(in);
    archive_read_support_filter_zstd(in);
    archive_read_support_filter_xz(in);
    archive_read_support_filter_bzip2(in);
    archive_read_support_format_empty(in);
    archive_read_support_format_raw(in);
    int result = archive_read_open_fd(in, STDIN_FILENO, PIECE);
    if (result == ARCHIVE_OK)
        result = archive_read_next_header(in, &entry);
    if (result != ARCHIVE_OK)
        return result == ARCHIVE_EOF || fail_in(in, error);
    for (la_ssize_t size = 0; (size = archive_read_data(in, buffer, sizeof buffer));)
        if (size < 0 ? !fail_in(in, error) : !lz_fd_write_all(STDOUT_FILENO, buffer, (size_t) size))
            return size > 0 && lz_fail(error, errno, "pass it on");
    return true;
}

typedef struct {
    struct archive *in, *out;
    LzAllowance allowance; /* For the entries, of which a few bytes of the stream can make hundreds. */
} Extraction;

static bool list(Extraction *extraction, const char *path, int64_t uid, int64_t gid, mode_t mode, GError **error) {
    printf("%" PRId64 " %" PRId64 " %u %s%c", uid, gid, mode, path, '\0');
    return lz_allowance_take(&extraction->allowance, LZ_TREE_ENTRY_BYTES, error);
}

/* A stream need not have them, and they are then root's. */
static bool list_missing_parents(Extraction *extraction, const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat st;
    return (lstat(parent, &st) == 0 && S_ISDIR(st.st_mode))
        || (list_missing_parents(extraction, parent, error) && list(extraction, parent, 0, 0, 0755, error));
}

static char *clean(const char *given, GError **error) {
    g_autofree char *path = given ? lz_tar_clean_path(given + strspn(given, "/")) : NULL;
    unsigned depth = 0;
    for (const char *c = path; c && *c; c++)
        depth += *c == '/';
    if (path && strlen(path) < PATH_MAX && depth < LZ_TREE_MAX_DEPTH)
        return g_steal_pointer(&path);
    lz_error_set(error, 0, "the path '%.200s' leads outside, or is too long", given ? given : "");
    return NULL;
}

/* With modes that let us go on. */
static bool make(Extraction *extraction, struct archive_entry *entry, const char *path, GError **error) {
    g_autofree char *target = archive_entry_hardlink(entry) ? clean(archive_entry_hardlink(entry), error) : NULL;
    if (archive_entry_hardlink(entry) && !target)
        return false;
    archive_entry_copy_pathname(entry, path);
    if (target)
        archive_entry_copy_hardlink(entry, target);
    archive_entry_set_perm(entry, 0700);
    return archive_read_extract2(extraction->in, entry, extraction->out) == ARCHIVE_OK || fail_in(extraction->in, error)
        || lz_wrap(error, "'%.200s'", path);
}

/* A sandbox could open no device. */
static bool extract_entry(Extraction *extraction, struct archive_entry *entry, GError **error) {
    g_autofree char *path = clean(archive_entry_pathname(entry), error);
    mode_t type = archive_entry_filetype(entry);
    if (!path || g_str_equal(path, ".") || type == AE_IFCHR || type == AE_IFBLK)
        return path != NULL;
    /* clang-format off */
    return list_missing_parents(extraction, path, error)
        && (archive_entry_hardlink(entry)
            || list(extraction, path, archive_entry_uid(entry), archive_entry_gid(entry), archive_entry_perm(entry), error))
        && make(extraction, entry, path, error);
    /* clang-format on */
}

/* What follows the stream's end counts towards its digest. */
static bool drain(GError **error) {
    char buffer[4096];
    while (read(STDIN_FILENO, buffer, sizeof buffer) > 0)
        continue;
    return fflush(stdout) == 0 || lz_fail(error, errno, "list the entries");
}

bool lz_archive_extract(void *allowance, GError **error) {
    Extraction extraction = {archive_read_new(), archive_write_disk_new(), *(const LzAllowance *) allowance};
    struct archive_entry *entry = NULL;
    extraction.allowance.data_fd = STDOUT_FILENO; /* The one fd here that is on that file system. */
    archive_read_support_format_empty(extraction.in);
    archive_read_support_format_tar(extraction.in);
    archive_write_disk_set_options(extraction.out, ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
    if (archive_read_open_fd(extraction.in, STDIN_FILENO, PIECE) != ARCHIVE_OK)
        return fail_in(extraction.in, error);
    for (int result = 0; (result = archive_read_next_header(extraction.in, &entry)) != ARCHIVE_EOF;) {
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) /* A warning is about a name's character set. */
            return fail_in(extraction.in, error);
        if (!extract_entry(&extraction, entry, error))
            return false;
    }
    return (archive_write_close(extraction.out) == ARCHIVE_OK || fail_in(extraction.out, error)) && drain(error);
}
