#include "base/file.h"
#include "storage/tree.h"

/* Whatever it replaces has hidden the layers further down, and so must it. */
static bool merge_directory(int from_parent_fd, int to_parent_fd, const char *name, bool is_whole, GError **error) {
    lz_autofd int from_fd = -1, to_fd = -1;
    struct stat old;
    if (!lz_tree_open_directory(from_parent_fd, name, &from_fd, error))
        return false;
    bool replaces = lz_tree_is_opaque(from_fd)
        || (fstatat(to_parent_fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(old.st_mode));
    /* clang-format off */
    return (!replaces || lz_tree_remove(to_parent_fd, name, error))
        && lz_tree_make_directory(to_parent_fd, name, &to_fd, error)
        && (!replaces || is_whole || lz_tree_make_opaque(to_fd, error))
        && lz_tree_merge(from_fd, to_fd, is_whole, error)
        && lz_tree_copy_attributes(from_fd, to_fd, error);
    /* clang-format on */
}

static bool merge_entry(int from_fd, int to_fd, const char *name, bool is_whole, GError **error) {
    struct stat st;
    if (fstatat(from_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return lz_fail(error, errno, "look at '%s'", name);
    if (S_ISDIR(st.st_mode))
        return merge_directory(from_fd, to_fd, name, is_whole, error);
    if (!lz_tree_remove(to_fd, name, error))
        return false;
    if (lz_tree_is_whiteout(&st))
        return is_whole || lz_tree_make_whiteout(to_fd, name, error);
    return (is_whole && g_str_equal(name, LZ_TREE_OPAQUE_FILE)) || linkat(from_fd, name, to_fd, name, 0) == 0
        || lz_fail(error, errno, "link '%s'", name);
}

bool lz_tree_merge(int from_fd, int to_fd, bool is_whole, GError **error) {
    g_auto(GStrv) names = lz_file_list(from_fd, ".", DT_UNKNOWN, error);
    for (char **name = names; name && *name; name++)
        if (!merge_entry(from_fd, to_fd, *name, is_whole, error))
            return false;
    return names != NULL;
}
