/* The part of unpacking that takes privilege. The list and the tree come from a jail that has ended, and are not
 * trusted: each path is opened through no link, and changed by its fd. */
#include "base/path.h"
#include "base/text.h"
#include "files/tar.h"
#include "image/image.h"
#include "linux/self.h"
#include "storage/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHITEOUT ".wh."

typedef struct {
    uint64_t uid, gid, mode;
    const char *path;
} Entry;

typedef bool Step(int tree_fd, const Entry *entry, GError **error);

static bool parse(char *line, Entry *out, GError **error) {
    bool has_numbers = true;
    for (uint64_t **number = (uint64_t *[]){&out->uid, &out->gid, &out->mode, NULL}; *number; number++)
        has_numbers = has_numbers && lz_text_unsigned(strsep(&line, " "), UINT32_MAX - 1, *number) && line;
    g_autofree char *clean = has_numbers ? lz_tar_clean_path(line) : NULL;
    out->path = line;
    return (clean && g_str_equal(clean, line) && !g_str_equal(line, "."))
        || lz_fail(error, 0, "an entry has an owner or a path that makes no sense");
}

/* A later entry may have taken the place of a directory on its way. */
static bool is_replaced(void) {
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
}

/* An ordinary user's sandbox reads the files as anyone may. */
static mode_t open_up(mode_t mode, bool is_directory) {
    return (mode & (ACCESSPERMS | S_ISVTX) & ~(mode_t) 022) | 0644 | (is_directory || mode & 0111 ? 0111 : 0);
}

static bool set_owner_and_mode(int tree_fd, const Entry *entry, GError **error) {
    static int is_rootless = -1;
    lz_autofd int fd = lz_path_open(tree_fd, entry->path, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return is_replaced() || lz_fail(error, errno, "open it");
    if (is_rootless < 0)
        is_rootless = lz_self_is_rootless();
    mode_t mode = is_rootless ? open_up((mode_t) entry->mode, S_ISDIR(st.st_mode)) : entry->mode & ALLPERMS;
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fd);
    return ((is_rootless || fchownat(fd, "", (uid_t) entry->uid, (gid_t) entry->gid, AT_EMPTY_PATH) == 0)
            && (S_ISLNK(st.st_mode) || chmod(self, mode) == 0))
        || lz_fail(error, errno, "set its owner and mode");
}

/* It is about the layers below, so what this one has of that name stays. */
static bool hide(int dir_fd, const char *name, GError **error) {
    lz_autofd int fd = -1;
    struct stat st;
    if (!*name || g_str_equal(name, ".") || g_str_equal(name, ".."))
        return lz_fail(error, 0, "it deletes no name");
    if (fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return lz_tree_make_whiteout(dir_fd, name, error);
    return !S_ISDIR(st.st_mode) || (lz_tree_open_directory(dir_fd, name, &fd, error) && lz_tree_make_opaque(fd, error));
}

static bool convert_whiteout(int tree_fd, const Entry *entry, GError **error) {
    const char *slash = strrchr(entry->path, '/'), *name = slash ? slash + 1 : entry->path;
    if (!g_str_has_prefix(name, WHITEOUT))
        return true;
    g_autofree char *parent = g_path_get_dirname(entry->path);
    lz_autofd int dir_fd = lz_path_open(tree_fd, parent, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (dir_fd < 0)
        return is_replaced() || lz_fail(error, errno, "open its directory");
    if (!lz_tree_remove(dir_fd, name, error))
        return false;
    if (g_str_equal(name, LZ_TREE_OPAQUE_FILE))
        return lz_tree_make_opaque(dir_fd, error);
    return g_str_has_prefix(name, WHITEOUT WHITEOUT) || hide(dir_fd, name + strlen(WHITEOUT), error);
}

static bool apply(Step *step, int tree_fd, FILE *list, LzAllowance *allowance, GError **error) {
    g_autofree char *line = NULL;
    size_t room = 0;
    rewind(list);
    while (getdelim(&line, &room, '\0', list) > 0) {
        Entry entry;
        if (!lz_progress_check(error) || !parse(line, &entry, error)
            || (allowance && !lz_allowance_take(allowance, LZ_TREE_ENTRY_BYTES, error)))
            return false;
        if (!step(tree_fd, &entry, error))
            return lz_wrap(error, "'%.200s'", entry.path);
    }
    return feof(list) || lz_fail(error, errno, "read the list of entries");
}

bool lz_entries_apply(int tree_fd, int list_fd, LzAllowance *allowance, GError **error) {
    lz_autofd int fd = fcntl(list_fd, F_DUPFD_CLOEXEC, 0);
    FILE *list = fd < 0 ? NULL : fdopen(fd, "r");
    if (!list)
        return lz_fail(error, errno, "open the list of entries");
    fd = -1;
    bool is_applied =
        ((fchown(tree_fd, 0, 0) == 0 && fchmod(tree_fd, 0755) == 0) || lz_fail(error, errno, "take the tree back"))
        && apply(set_owner_and_mode, tree_fd, list, allowance, error)
        && apply(convert_whiteout, tree_fd, list, NULL, error);
    (void) fclose(list);
    return is_applied;
}
