#include "storage/tree.h"
#include "base/file.h"
#include "linux/self.h"

#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

#define OPAQUE "trusted.overlay.opaque"

bool lz_tree_remove(int dir_fd, const char *name, GError **error) {
    if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
        return true;
    return errno == EISDIR ? lz_file_remove_tree(dir_fd, name, error) : lz_fail(error, errno, "remove '%s'", name);
}

bool lz_tree_is_whiteout(const struct stat *st) {
    return S_ISCHR(st->st_mode) && st->st_rdev == 0;
}

bool lz_tree_make_whiteout(int dir_fd, const char *name, GError **error) {
    return mknodat(dir_fd, name, S_IFCHR, 0) == 0 || lz_fail(error, errno, "mark '%s' as deleted", name);
}

bool lz_tree_is_opaque(int fd) {
    char value = 0;
    if (lz_self_is_rootless())
        return faccessat(fd, LZ_TREE_OPAQUE_FILE, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    return fgetxattr(fd, OPAQUE, &value, 1) == 1 && value == 'y';
}

bool lz_tree_make_opaque(int fd, GError **error) {
    int result =
        lz_self_is_rootless() ? mknodat(fd, LZ_TREE_OPAQUE_FILE, S_IFREG | 0600, 0) : fsetxattr(fd, OPAQUE, "y", 1, 0);
    return result == 0 || errno == EEXIST || lz_fail(error, errno, "mark a directory as opaque");
}

bool lz_tree_open_directory(int dir_fd, const char *name, int *out_fd, GError **error) {
    *out_fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return *out_fd >= 0 || lz_fail(error, errno, "open '%s'", name);
}

bool lz_tree_make_directory(int dir_fd, const char *name, int *out_fd, GError **error) {
    if (mkdirat(dir_fd, name, 0755) < 0 && errno != EEXIST)
        return lz_fail(error, errno, "make '%s'", name);
    return lz_tree_open_directory(dir_fd, name, out_fd, error);
}

/* The overlay's other attributes are about the one mount that wrote them. */
static bool is_kept(const char *name) {
    return g_str_has_prefix(name, "user.") || g_str_has_prefix(name, "system.posix_acl_") || g_str_equal(name, OPAQUE);
}

static bool copy_extended_attributes(int from_fd, int to_fd, GError **error) {
    static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t size = flistxattr(from_fd, NULL, 0);
    if (size > 0)
        size = flistxattr(from_fd, names, MIN((size_t) size, sizeof names));
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        if (!is_kept(name))
            continue;
        ssize_t length = fgetxattr(from_fd, name, value, sizeof value);
        if (length < 0 || fsetxattr(to_fd, name, value, (size_t) length, 0) < 0)
            return lz_fail(error, errno, "copy the attribute '%.100s'", name);
    }
    return size >= 0 || lz_fail(error, errno, "list the attributes");
}

/* The owner first, since a change of that clears set-id bits. */
bool lz_tree_copy_attributes(int from_fd, int to_fd, GError **error) {
    struct stat st;
    if (fstat(from_fd, &st) < 0 || fchown(to_fd, st.st_uid, st.st_gid) < 0)
        return lz_fail(error, errno, "copy the owner");
    if (!copy_extended_attributes(from_fd, to_fd, error))
        return false;
    return (fchmod(to_fd, st.st_mode & ALLPERMS) == 0
            && futimens(to_fd, (struct timespec[]){st.st_atim, st.st_mtim}) == 0)
        || lz_fail(error, errno, "copy the mode and the times");
}
