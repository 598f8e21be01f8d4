/* One layer. We sit between its two jails, so that neither can make the store keep it under another layer's name. */
#include "files/tar.h"
#include "image/image.h"
#include "storage/tree.h"

#include <glib-unix.h>

enum { PIECE = 256 << 10 };

static bool make_pipe(int *out_reader, int *out_writer, GError **error) {
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return false;
    fcntl(ends[0], F_SETPIPE_SZ, 4 * PIECE);
    *out_reader = ends[0];
    *out_writer = ends[1];
    return true;
}

/* If the extractor has gone, its jail says why. */
static bool pass_on(int from_fd, int to_fd, LzDigest *digest, LzAllowance *allowance, GError **error) {
    static char buffer[PIECE];
    ssize_t size = 0, written = 0;
    while (lz_progress_check(error)) {
        if (written == size) {
            written = 0;
            if ((size = read(from_fd, buffer, sizeof buffer)) <= 0)
                return lz_progress_check(error);
            lz_digest_add(digest, buffer, (size_t) size);
            lz_progress_show("Unpacking", allowance->used);
            if (!lz_allowance_take(allowance, size, error))
                return false;
        }
        ssize_t count = write(to_fd, buffer + written, (size_t) (size - written));
        if (count < 0)
            return lz_progress_check(error);
        written += count;
    }
    return false;
}

static bool start(const LzPull *pull, LzJail *jail, int *its_end, GError **error) {
    bool is_started = lz_jail_start(pull, jail, error);
    lz_fd_clear(its_end);
    return is_started;
}

static bool start_decompressor(const LzPull *pull, int blob_fd, LzJail *jail, int *out_fd, GError **error) {
    lz_autofd int writer = -1, empty_fd = -1;
    if (!lz_tree_make_directory(pull->staging.fd, "empty", &empty_fd, error) || !make_pipe(out_fd, &writer, error))
        return false;
    *jail = (LzJail){"empty", .fds = {blob_fd, writer}, lz_archive_decompress};
    return start(pull, jail, &writer, error);
}

static bool check_digest(const char *found, const char *wanted, GError **error) {
    return g_str_equal(found, wanted)
        || lz_fail(error, 0, "its digest is sha256:%s, and not what the config says", found);
}

bool lz_image_verify(const LzPull *pull, int blob_fd, const char *wanted, GError **error) {
    lz_autofd int plain_fd = -1, null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    g_auto(LzJail) decompressor = {0};
    LzDigest *digest = lz_digest_new();
    bool is_read = start_decompressor(pull, blob_fd, &decompressor, &plain_fd, error)
        && pass_on(plain_fd, null_fd, digest, &(LzAllowance){pull->data_fd, .most = pull->limit}, error);
    g_autofree char *found = lz_digest_finish(digest);
    lz_fd_clear(&plain_fd);
    return is_read && lz_jail_finish(&decompressor, error) && check_digest(found, wanted, error);
}

/* A stream that is damaged fails in both. The extractor has the cause unless the other has ended first. */
static bool finish(LzJail *decompressor, LzJail *extractor, GError **error) {
    g_autoptr(GError) first = NULL;
    bool is_whole = lz_jail_finish(decompressor, &first);
    if (!is_whole && !g_str_equal(first->message, "exit status 141"))
        return lz_fail(error, 0, "%s", first->message);
    return lz_jail_finish(extractor, error) && (is_whole || lz_fail(error, 0, "it was not read to its end"));
}

/* Some tools, umoci among them, end a stream right after its last file's data. */
static const char padding[3 * LZ_TAR_BLOCK];

static bool extract(const LzPull *pull, int blob_fd, int list_fd, LzDigest *digest, LzAllowance *allowance,
                    GError **error) {
    lz_autofd int plain_reader = -1, tar_reader = -1, tar_writer = -1;
    g_auto(LzJail) decompressor = {0};
    if (!start_decompressor(pull, blob_fd, &decompressor, &plain_reader, error)
        || !make_pipe(&tar_reader, &tar_writer, error))
        return false;
    g_auto(LzJail)
        extractor = {LZ_LAYER_DRAFT "/" LZ_LAYER_TREE, .fds = {tar_reader, list_fd}, lz_archive_extract, allowance};
    if (!start(pull, &extractor, &tar_reader, error) || !pass_on(plain_reader, tar_writer, digest, allowance, error))
        return false;
    (void) lz_fd_write_all(tar_writer, padding, sizeof padding); /* It may have seen the end already, and have gone. */
    lz_fd_clear(&plain_reader);
    lz_fd_clear(&tar_writer);
    return finish(&decompressor, &extractor, error);
}

bool lz_image_unpack(const LzPull *pull, int blob_fd, const char *wanted, LzAllowance *allowance, GError **error) {
    lz_autofd int tree_fd = -1;
    lz_autofd int list_fd = openat(pull->staging.fd, "entries", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int64_t used_before = allowance->used;
    LzDigest *digest = lz_digest_new();
    bool is_extracted = (list_fd >= 0 || lz_fail(error, errno, "make the list of entries"))
        && lz_layer_begin(&pull->staging, &tree_fd, error) && lz_jails_give(pull, tree_fd, ".", error)
        && extract(pull, blob_fd, list_fd, digest, allowance, error);
    g_autofree char *found = lz_digest_finish(digest);
    /* clang-format off */
    return is_extracted
        && check_digest(found, wanted, error)
        && lz_entries_apply(tree_fd, list_fd, allowance, error)
        && lz_layer_commit(&pull->staging, wanted, allowance->used - used_before, pull->held, error);
    /* clang-format on */
}
