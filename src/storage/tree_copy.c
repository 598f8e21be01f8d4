#include "base/file.h"
#include "storage/tree.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/sendfile.h>

typedef struct {
    int links_fd; /* Has each file with several names that has been copied, under its old inode number. */
    LzAllowance *allowance;
} Copy;

typedef struct {
    int from_fd, to_fd; /* The directories. */
    const char *name;
    struct stat st;
    unsigned depth;
} Entry;

static bool copy_range(int from_fd, int to_fd, off_t start, off_t end, LzAllowance *allowance, GError **error) {
    enum { PIECE = 8 << 20 };
    if (lseek(to_fd, start, SEEK_SET) < 0)
        return lz_fail(error, errno, "seek");
    while (start < end) {
        off_t size = MIN(end - start, PIECE);
        if (allowance && !lz_allowance_take(allowance, size, error))
            return false;
        ssize_t sent = sendfile(to_fd, from_fd, &start, (size_t) size);
        if (sent <= 0)
            return lz_fail(error, sent ? errno : ENODATA, "copy the data");
    }
    return true;
}

bool lz_tree_copy_data(int from_fd, int to_fd, LzAllowance *allowance, GError **error) {
    off_t size = lseek(from_fd, 0, SEEK_END), end = 0;
    while (end < size) {
        off_t start = lseek(from_fd, end, SEEK_DATA);
        if (start < 0 && errno == ENXIO)
            return ftruncate(to_fd, size) == 0 || lz_fail(error, errno, "set the size");
        if (start < 0 || (end = lseek(from_fd, start, SEEK_HOLE)) < 0)
            return lz_fail(error, errno, "look for holes");
        if (!copy_range(from_fd, to_fd, start, end, allowance, error))
            return false;
    }
    return size >= 0 || lz_fail(error, errno, "find the size");
}

static bool copy_file(const Copy *copy, const Entry *entry, GError **error) {
    lz_autofd int from_fd =
        openat(entry->from_fd, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOATIME | O_CLOEXEC);
    lz_autofd int to_fd =
        from_fd < 0 ? -1 : openat(entry->to_fd, entry->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (to_fd >= 0 || lz_fail(error, errno, "open it")) && lz_tree_copy_data(from_fd, to_fd, copy->allowance, error)
        && lz_tree_copy_attributes(from_fd, to_fd, error);
}

static bool make_link(const Entry *entry) {
    char target[PATH_MAX] = "";
    return readlinkat(entry->from_fd, entry->name, target, sizeof target - 1) >= 0
        && symlinkat(target, entry->to_fd, entry->name) == 0;
}

/* A symbolic link, a FIFO or a socket. */
static bool copy_node(const Entry *entry, GError **error) {
    const struct stat *st = &entry->st;
    const struct timespec times[] = {st->st_atim, st->st_mtim};
    bool is_made = S_ISLNK(st->st_mode) ? make_link(entry)
                                        : mknodat(entry->to_fd, entry->name, st->st_mode & S_IFMT, 0) == 0
            && fchmodat(entry->to_fd, entry->name, st->st_mode & ACCESSPERMS, 0) == 0;
    return (is_made && fchownat(entry->to_fd, entry->name, st->st_uid, st->st_gid, AT_SYMLINK_NOFOLLOW) == 0
            && utimensat(entry->to_fd, entry->name, times, AT_SYMLINK_NOFOLLOW) == 0)
        || lz_fail(error, errno, "make it");
}

static bool copy_leaf(const Copy *copy, const Entry *entry, GError **error) {
    bool has_others = entry->st.st_nlink > 1;
    char number[24];
    g_snprintf(number, sizeof number, "%ju", (uintmax_t) entry->st.st_ino);
    if (has_others && linkat(copy->links_fd, number, entry->to_fd, entry->name, 0) == 0)
        return true;
    if (has_others && errno != ENOENT)
        return lz_fail(error, errno, "link it");
    if (!(S_ISREG(entry->st.st_mode) ? copy_file(copy, entry, error) : copy_node(entry, error)))
        return false;
    return !has_others || linkat(entry->to_fd, entry->name, copy->links_fd, number, 0) == 0
        || lz_fail(error, errno, "link it");
}

static bool copy_entries(const Copy *copy, int from_fd, int to_fd, unsigned depth, GError **error);

static bool copy_directory(const Copy *copy, const Entry *entry, GError **error) {
    lz_autofd int from_fd = -1, to_fd = -1;
    if (entry->depth == LZ_TREE_MAX_DEPTH)
        return lz_fail(error, 0, "a directory is nested deeper than the limit of %d levels", LZ_TREE_MAX_DEPTH);
    /* clang-format off */
    return lz_tree_open_directory(entry->from_fd, entry->name, &from_fd, error)
        && lz_tree_make_directory(entry->to_fd, entry->name, &to_fd, error)
        && copy_entries(copy, from_fd, to_fd, entry->depth + 1, error)
        && lz_tree_copy_attributes(from_fd, to_fd, error); /* Last, for the times and a default ACL. */
    /* clang-format on */
}

static bool copy_entry(const Copy *copy, Entry *entry, GError **error) {
    if (fstatat(entry->from_fd, entry->name, &entry->st, AT_SYMLINK_NOFOLLOW) < 0)
        return lz_fail(error, errno, "look at '%s'", entry->name);
    if (!lz_allowance_take(copy->allowance, LZ_TREE_ENTRY_BYTES, error))
        return false;
    if (S_ISDIR(entry->st.st_mode))
        return copy_directory(copy, entry, error);
    if (lz_tree_is_whiteout(&entry->st))
        return lz_tree_make_whiteout(entry->to_fd, entry->name, error);
    return copy_leaf(copy, entry, error) || lz_wrap(error, "'%s'", entry->name);
}

static bool copy_entries(const Copy *copy, int from_fd, int to_fd, unsigned depth, GError **error) {
    g_auto(GStrv) names = lz_file_list(from_fd, ".", DT_UNKNOWN, error);
    for (char **name = names; name && *name; name++)
        if (!copy_entry(copy, &(Entry){from_fd, to_fd, *name, .depth = depth}, error))
            return false;
    return names != NULL;
}

bool lz_tree_copy(int from_fd, int to_fd, int links_fd, LzAllowance *allowance, GError **error) {
    return lz_fd_raise_limit(NULL, error) && copy_entries(&(Copy){links_fd, allowance}, from_fd, to_fd, 0, error);
}
