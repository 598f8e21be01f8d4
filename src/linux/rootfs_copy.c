/* tmpcopyup: fills a tmpfs that is not yet attached with what it will cover. No link is followed. */
#include "base/file.h"
#include "linux/rootfs.h"

#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 128 };

static bool copy_directory(int from_fd, int to_fd, int depth, GError **error);

static bool copy_contents(int from_dir, int to_dir, const char *name) {
    lz_autofd int from = openat(from_dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    lz_autofd int to = from < 0 ? -1 : openat(to_dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat st;
    if (to < 0 || fstat(from, &st) < 0)
        return false;
    /* By the size of what we opened: a volume may have put an endless device there meanwhile. */
    for (ssize_t copied = 1; st.st_size > 0 && copied > 0; st.st_size -= copied)
        if ((copied = sendfile(to, from, NULL, (size_t) st.st_size)) < 0)
            return false;
    return true;
}

static bool copy_link(int from_dir, int to_dir, const char *name) {
    g_autofree char *target = g_malloc0(PATH_MAX);
    return readlinkat(from_dir, name, target, PATH_MAX - 1) >= 0 && symlinkat(target, to_dir, name) == 0;
}

static bool make_entry(int from_dir, int to_dir, const char *name, const struct stat *st) {
    if (S_ISREG(st->st_mode))
        return copy_contents(from_dir, to_dir, name);
    if (S_ISLNK(st->st_mode))
        return copy_link(from_dir, to_dir, name);
    return (S_ISDIR(st->st_mode) ? mkdirat(to_dir, name, 0700) : mknodat(to_dir, name, st->st_mode, st->st_rdev)) == 0;
}

static bool copy_entry(int from_dir, int to_dir, const char *name, int depth, GError **error) {
    struct stat st;
    if (fstatat(from_dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !make_entry(from_dir, to_dir, name, &st))
        return lz_fail(error, errno, "copy '%s'", name);
    if (S_ISDIR(st.st_mode)) {
        lz_autofd int from = openat(from_dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        lz_autofd int to = from < 0 ? -1 : openat(to_dir, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (to < 0)
            return lz_fail(error, errno, "open '%s'", name);
        if (!copy_directory(from, to, depth + 1, error))
            return false;
    }
    /* EINVAL is an owner that the user namespace does not map. Such a file stays root's, and loses its set-id bits. */
    bool owned = fchownat(to_dir, name, st.st_uid, st.st_gid, AT_SYMLINK_NOFOLLOW) == 0;
    if ((!owned && errno != EINVAL)
        || (!S_ISLNK(st.st_mode) && fchmodat(to_dir, name, st.st_mode & (owned ? ALLPERMS : ACCESSPERMS), 0) < 0)
        || utimensat(to_dir, name, (struct timespec[]){st.st_atim, st.st_mtim}, AT_SYMLINK_NOFOLLOW) < 0)
        return lz_fail(error, errno, "copy the owner, mode and times of '%s'", name);
    return true;
}

static bool copy_directory(int from_fd, int to_fd, int depth, GError **error) {
    if (depth > MAX_DEPTH)
        return lz_fail(error, 0, "nested deeper than the limit of %d directories", MAX_DEPTH);
    g_auto(GStrv) names = lz_file_list(from_fd, ".", DT_UNKNOWN, error);
    for (char **name = names; name && *name; name++)
        if (!copy_entry(from_fd, to_fd, *name, depth, error))
            return false;
    return names != NULL;
}

bool lz_rootfs_copy_up(int from_fd, int to_fd, GError **error) {
    return copy_directory(from_fd, to_fd, 0, error) || lz_wrap(error, "tmpcopyup");
}
