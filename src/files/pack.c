#include "files/pack.h"
#include "base/file.h"
#include "files/io.h"
#include "files/walk.h"

#include <inttypes.h>
#include <string.h>

/* A small file goes through the buffer, and a larger one straight from the page cache. */
enum { SMALL_FILE = 64 << 10 };

/* Past this much memory, further hard links become copies. */
enum { MAX_REMEMBERED = 16 << 20, ROW_COST = 128 };

struct LzPack {
    int fd;
    LzPackRules rules;
    LzReport *report;
    GByteArray *buffer;
    int64_t bytes, files;
    GHashTable *linked; /* The first path of each file that has several. */
    size_t remembered;
    bool is_in_empty_directory; /* Whether nothing has come since the latest directory was entered. */
};

LzPack *lz_pack_new(int fd, LzPackRules rules, LzReport *report) {
    LzPack *pack = g_new(LzPack, 1);
    *pack = (LzPack){fd, rules, report, g_byte_array_new(),
                     .linked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return pack;
}

void lz_pack_free(LzPack *pack) {
    g_byte_array_unref(pack->buffer);
    g_hash_table_unref(pack->linked);
    g_free(pack);
}

static bool leave(const LzPack *pack, const LzNode *node, const char *why) {
    lz_report_leave(pack->report, node->path, why);
    return true;
}

static bool skip(void *data, const LzNode *node, LzSkip why, GError **error) {
    LzPack *pack = data;
    pack->is_in_empty_directory = false;
    if (why == LZ_SKIP_MOUNT)
        return leave(pack, node, "it is a mount");
    if (why == LZ_SKIP_TOO_DEEP) {
        lz_report_leave_for_limit(pack->report, node->path, LZ_TOO_DEEP);
        return true;
    }
    if (pack->rules.is_hosts)
        return lz_fail(error, errno, "copy '%s'", node->path);
    return leave(pack, node, strerror(errno));
}

/* For a time before 1970, gVisor gives negative nanoseconds, cut to 32 bits. */
static struct timespec mtime_of(const struct stat *st) {
    int32_t nanoseconds = (int32_t) st->st_mtim.tv_nsec;
    if (nanoseconds < 0)
        return (struct timespec){st->st_mtim.tv_sec - 1, nanoseconds + 1000000000};
    return st->st_mtim;
}

static LzTarEntry entry_of(LzTarType type, const char *path, const struct stat *st, const char *target) {
    return (LzTarEntry){type, path, target, st->st_mode & 01777, type == LZ_TAR_FILE ? st->st_size : 0, mtime_of(st)};
}

static bool add_header(const LzPack *pack, LzTarType type, const LzNode *node, const char *target) {
    LzTarEntry entry = entry_of(type, node->path, &node->st, target);
    lz_tar_add_header(pack->buffer, &entry);
    return true;
}

/* The files of the host's /proc say that they are empty. */
static ssize_t read_small_file(const LzPack *pack, int fd, off_t size, GByteArray *content) {
    if (size || !pack->rules.is_hosts)
        return lz_io_append(content, fd, (size_t) size);
    ssize_t count = 1;
    while (count > 0 && content->len <= LZ_FILE_MAX)
        count = lz_io_append(content, fd, SMALL_FILE);
    if (count > 0)
        errno = EFBIG;
    return count ? -1 : (ssize_t) content->len;
}

static bool add_small_file(LzPack *pack, const LzNode *node, int fd, GError **error) {
    g_autoptr(GByteArray) content = g_byte_array_new();
    LzTarEntry entry = entry_of(LZ_TAR_FILE, node->path, &node->st, NULL);
    entry.size = read_small_file(pack, fd, entry.size, content);
    if (entry.size < 0)
        return skip(pack, node, LZ_SKIP_UNREADABLE, error);
    lz_tar_add_header(pack->buffer, &entry);
    if (content->len)
        g_byte_array_append(pack->buffer, content->data, content->len);
    lz_tar_add_padding(pack->buffer, entry.size);
    return true;
}

static bool add_large_file(LzPack *pack, const LzNode *node, int fd, GError **error) {
    static const guint8 zeros[LZ_TAR_BLOCK];
    int64_t size = node->st.st_size;
    if (!add_header(pack, LZ_TAR_FILE, node, NULL) || !lz_io_flush(pack->fd, pack->buffer, 0, error))
        return false;
    int64_t sent = lz_io_send(pack->fd, fd, size);
    if (sent < 0)
        return lz_fail(error, errno, "copy '%s'", node->path);
    if (sent < size)
        leave(pack, node, "it shrank while it was read, so its copy ends in zeros");
    for (; sent < size; sent += LZ_TAR_BLOCK) {
        g_byte_array_append(pack->buffer, zeros, (guint) MIN(size - sent, LZ_TAR_BLOCK));
        if (!lz_io_flush(pack->fd, pack->buffer, LZ_CHUNK, error))
            return false;
    }
    lz_tar_add_padding(pack->buffer, size);
    return true;
}

/* The node gets the status of what was opened, as the name may have been swapped. */
static int open_file(const LzPack *pack, LzNode *node) {
    mode_t mode = node->st.st_mode & 01777;
    int fd = lz_io_open_file(node->dir_fd, node->name, O_RDONLY, &node->st);
    if (fd >= 0 || errno != EACCES || !pack->rules.changes_modes || node->st.st_uid != geteuid()
        || fchmodat(node->dir_fd, node->name, mode | S_IRUSR, 0) < 0)
        return fd;
    fd = lz_io_open_file(node->dir_fd, node->name, O_RDONLY, &node->st);
    if (fd >= 0)
        fchmod(fd, mode);
    node->st.st_mode = S_IFREG | mode;
    return fd;
}

static bool has_room_for(LzPack *pack, const LzNode *node) {
    g_autofree char *why = NULL;
    if (pack->files == pack->rules.max_files)
        why = g_strdup_printf("the outputs would be more than the limit of %" PRId64 " files", pack->files);
    else if (node->st.st_size > pack->rules.max_bytes - pack->bytes && pack->rules.is_flat)
        why = g_strdup_printf("the outputs would be larger than the limit of %" PRId64 " MiB",
                              pack->rules.max_bytes >> 20);
    else if (node->st.st_size > pack->rules.max_bytes - pack->bytes)
        why = g_strdup("the outputs would be larger than the workspace");
    if (why)
        lz_report_leave_for_limit(pack->report, node->path, why);
    return !why;
}

/* With the time, since a running workload may have freed the inode and used it again. */
static char *identity_of(const struct stat *st) {
    return g_strdup_printf("%jx %jx %jx %lx", (uintmax_t) st->st_dev, (uintmax_t) st->st_ino,
                           (uintmax_t) st->st_mtim.tv_sec, (unsigned long) st->st_mtim.tv_nsec);
}

static bool add_file(LzPack *pack, LzNode node, GError **error) {
    lz_autofd int fd = open_file(pack, &node);
    if (fd < 0)
        return errno == ENOENT || skip(pack, &node, LZ_SKIP_UNREADABLE, error);
    g_autofree char *identity = node.st.st_nlink > 1 && !pack->rules.is_flat ? identity_of(&node.st) : NULL;
    const char *first_path = identity ? g_hash_table_lookup(pack->linked, identity) : NULL;
    if (first_path)
        return add_header(pack, LZ_TAR_HARD_LINK, &node, first_path);
    if (!has_room_for(pack, &node))
        return true;
    pack->files++;
    pack->bytes += node.st.st_size;
    if (identity && pack->remembered < MAX_REMEMBERED) {
        pack->remembered += ROW_COST + strlen(node.path);
        g_hash_table_insert(pack->linked, g_steal_pointer(&identity), g_strdup(node.path));
    }
    if (node.st.st_size <= SMALL_FILE)
        return add_small_file(pack, &node, fd, error);
    return add_large_file(pack, &node, fd, error);
}

static bool add_symlink(LzPack *pack, const LzNode *node, GError **error) {
    if (pack->rules.is_flat)
        return leave(pack, node, "it is a symbolic link");
    g_autofree char *target = lz_io_read_link(node->dir_fd, node->name);
    if (!target)
        return errno == ENOENT || skip(pack, node, LZ_SKIP_UNREADABLE, error);
    return add_header(pack, LZ_TAR_SYMLINK, node, target);
}

static bool visit(void *data, const LzNode *node, GError **error) {
    LzPack *pack = data;
    pack->is_in_empty_directory = S_ISDIR(node->st.st_mode);
    if (!lz_io_flush(pack->fd, pack->buffer, LZ_CHUNK, error))
        return false;
    if (S_ISDIR(node->st.st_mode))
        return pack->rules.is_flat || add_header(pack, LZ_TAR_DIRECTORY, node, NULL);
    if (S_ISLNK(node->st.st_mode))
        return add_symlink(pack, node, error);
    if (!S_ISREG(node->st.st_mode))
        return leave(pack, node, "it is neither a file nor a directory");
    if (pack->rules.is_flat && !g_utf8_validate(node->path, -1, NULL)) {
        lz_report_leave_for_limit(pack->report, node->path, "its name is not UTF-8, which only an archive can carry");
        return true;
    }
    return add_file(pack, *node, error);
}

static bool end_directory(void *data, const LzNode *node, GError **error) {
    LzPack *pack = data;
    if (pack->rules.is_flat && pack->is_in_empty_directory && !g_str_equal(node->path, "."))
        leave(pack, node, "it is an empty directory, which only an archive can carry");
    pack->is_in_empty_directory = false;
    return true;
}

bool lz_pack_add(LzPack *pack, int dir_fd, const char *name, const char *path, GError **error) {
    LzWalk walk = {.visit = visit,
                   .leave = end_directory,
                   .skip = skip,
                   .data = pack,
                   .max_depth = LZ_MAX_DEPTH,
                   .enters_mounts = pack->rules.is_hosts,
                   .needed = pack->rules.changes_modes ? S_IRUSR | S_IXUSR : 0};
    return lz_walk(&walk, dir_fd, name, path, error);
}

bool lz_pack_finish(LzPack *pack, const char *comment, GError **error) {
    lz_tar_add_end(pack->buffer);
    if (comment && *comment)
        lz_tar_add_comment(pack->buffer, comment);
    return lz_io_flush(pack->fd, pack->buffer, 0, error);
}
