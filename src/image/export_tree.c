/* A whole root as one layer. Nothing runs in it. */
#include "files/walk.h"
#include "image/image.h"
#include "storage/tree.h"

#include <archive.h>
#include <archive_entry.h>
#include <limits.h>

typedef struct {
    struct archive *out;
    int fd;
    LzDigest *digest;
    LzAllowance *allowance;
    GError *failure;   /* Of a write. */
    GHashTable *links; /* From the identity of a file with several names to its first. */
} Export;

static la_ssize_t on_write(struct archive *archive, void *data, const void *buffer, size_t size) {
    Export *export = data;
    bool is_written = !export->failure && lz_progress_check(&export->failure)
        && lz_allowance_take(export->allowance, (int64_t) size, &export->failure)
        && (lz_fd_write_all(export->fd, buffer, size) || lz_fail(&export->failure, errno, "write the layer"));
    lz_digest_add(export->digest, buffer, size);
    lz_progress_show("Exporting", export->allowance->used);
    return is_written ? (la_ssize_t) size : -1;
}

static bool fail_to_write(const Export *export, GError **error) {
    return lz_fail(error, 0, "%s", export->failure ? export->failure->message : archive_error_string(export->out));
}

static bool write_data(Export *export, int fd, GError **error) {
    static char buffer[256 << 10];
    for (ssize_t size = 0; (size = read(fd, buffer, sizeof buffer));) {
        if (size < 0)
            return lz_fail(error, errno, "read it");
        if (archive_write_data(export->out, buffer, (size_t) size) < 0)
            return fail_to_write(export, error);
    }
    return true;
}

static const char *find_first_name(Export *export, const LzNode *node) {
    if (S_ISDIR(node->st.st_mode) || node->st.st_nlink < 2)
        return NULL;
    g_autofree char *identity = g_strdup_printf("%ju %ju", (uintmax_t) node->st.st_dev, (uintmax_t) node->st.st_ino);
    const char *first = g_hash_table_lookup(export->links, identity);
    if (!first)
        g_hash_table_insert(export->links, g_steal_pointer(&identity), g_strdup(node->path));
    return first;
}

static bool write_header(Export *export, const LzNode *node, const char *first_name, GError **error) {
    char target[PATH_MAX] = "";
    if (S_ISLNK(node->st.st_mode) && readlinkat(node->dir_fd, node->name, target, sizeof target - 1) < 0)
        return lz_fail(error, errno, "read it");
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_stat(entry, &node->st);
    archive_entry_copy_pathname(entry, node->path);
    if (first_name)
        archive_entry_copy_hardlink(entry, first_name);
    else if (*target)
        archive_entry_copy_symlink(entry, target);
    int result = archive_write_header(export->out, entry);
    archive_entry_free(entry);
    return result >= ARCHIVE_WARN || fail_to_write(export, error);
}

/* What the sandbox could not read of the host's stays out. A name that starts with ".wh." would be a whiteout. */
static bool visit(void *data, const LzNode *node, GError **error) {
    Export *export = data;
    mode_t mode = node->st.st_mode;
    if (g_str_equal(node->path, ".") || !(S_ISDIR(mode) || S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode)))
        return true;
    if (g_str_has_prefix(node->name, ".wh."))
        return lz_fail(error, 0, "'/%s' has a name that an image cannot hold", node->path);
    lz_autofd int fd = S_ISREG(mode) ? openat(node->dir_fd, node->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (S_ISREG(mode) && fd < 0)
        return errno == EACCES || lz_fail(error, errno, "open '/%s'", node->path);
    const char *first_name = find_first_name(export, node);
    return (write_header(export, node, first_name, error) && (fd < 0 || first_name || write_data(export, fd, error)))
        || lz_wrap(error, "'/%s'", node->path);
}

static bool skip(void *data, const LzNode *node, LzSkip why, GError **error) {
    if (why == LZ_SKIP_TOO_DEEP)
        return lz_fail(error, 0, "a directory is nested deeper than the limit of %d levels", LZ_TREE_MAX_DEPTH);
    return errno == EACCES || lz_fail(error, errno, "open '/%s'", node->path);
}

/* GNU's format takes names as bytes, and files of any size. */
char *lz_export_tree(int root_fd, int to_fd, LzAllowance *allowance, GError **error) {
    g_autoptr(GHashTable) links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Export export = {archive_write_new(), to_fd, lz_digest_new(), allowance, .links = links};
    LzWalk walk = {visit, .skip = skip, .data = &export, .max_depth = LZ_TREE_MAX_DEPTH + 1, .enters_mounts = true};
    archive_write_set_format_gnutar(export.out);
    bool is_written =
        (archive_write_open(export.out, &export, NULL, on_write, NULL) == ARCHIVE_OK || fail_to_write(&export, error))
        && lz_walk(&walk, root_fd, ".", ".", error)
        && (archive_write_close(export.out) == ARCHIVE_OK || fail_to_write(&export, error));
    archive_write_free(export.out);
    g_clear_error(&export.failure);
    g_autofree char *digest = lz_digest_finish(export.digest);
    return is_written ? g_steal_pointer(&digest) : NULL;
}
