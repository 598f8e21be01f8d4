/* The layer that goes over the host's files, in a view of them. */
#include "base/path.h"
#include "base/text.h"
#include "linux/rootfs.h"
#include "sandbox/layout.h"
#include "storage/tree.h"

#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#define SUDOERS                                                                                                        \
    "Defaults secure_path=\"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\"\n"                          \
    "root ALL=(ALL:ALL) ALL\n@includedir /etc/sudoers.d\n"

/* ---- The host's tools ---- */

/* What useradd, su, sudo and installers expect, beside the files that every sandbox has. The first of a name wins. */
static const LzFile of_a_system[] = {
    {"/etc/passwd", "root:*:0:0::/root:/bin/sh\nagent:*:1000:1000::/tmp:/bin/sh\nnobody:*:65534:65534::/:/bin/false\n",
     LZ_FILE_TEXT},
    {"/etc/sudoers", SUDOERS, LZ_FILE_TEXT},
    {"/etc/pam.d/other",
     "auth sufficient pam_rootok.so\nauth required pam_unix.so\naccount required pam_permit.so\n"
     "password required pam_unix.so\nsession required pam_permit.so\n",
     LZ_FILE_TEXT},
    {"/etc/login.defs", "USERGROUPS_ENAB yes\n", LZ_FILE_TEXT},
    {"/var/run", "../run", LZ_FILE_LINK},
    {.path = "/etc/skel"},
    {.path = "/home"},
    {.path = "/opt"},
    {.path = "/root"},
    {.path = "/run"},
    {.path = "/srv"},
    {.path = "/var/cache"},
    {.path = "/var/lib"},
    {.path = "/var/log"},
};

static bool is_directory_on_root_mount(const char *path) {
    struct statx st, root;
    return statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_MNT_ID, &st) == 0 && S_ISDIR(st.stx_mode)
        && statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &root) == 0 && st.stx_mnt_id == root.stx_mnt_id;
}

/* The overlay then shows here what the host has at that path. */
static bool redirect(int tree_fd, const char *path, GError **error) {
    lz_autofd int made_fd = lz_path_make(tree_fd, path, S_IFDIR), fd = -1;
    return (made_fd >= 0 || lz_fail(error, errno, "make '%s'", path))
        && lz_tree_open_directory(made_fd, ".", &fd, error)
        && (fsetxattr(fd, "trusted.overlay.redirect", path, strlen(path), 0) == 0
            || lz_fail(error, errno, "redirect '%s'", path));
}

/* Makes the files that a read-only root of the same kind has, and gives what that has bound onto it. */
static bool lay_out(LzArena *arena, int tree_fd, const char *dir, LzPairs *out_binds, GError **error) {
    g_autoptr(GArray) mounts = g_array_new(true, true, sizeof(LzMount));
    g_autoptr(GString) unused = g_string_new(NULL);
    LzConfig config = {0};
    LzLayoutDraft draft = {arena, mounts, &config.extras, "", .stamp = &(LzHostStamp){.text = unused}};
    for (size_t i = 0; !dir && i < G_N_ELEMENTS(of_a_system); i++)
        lz_layout_add_file(&draft, of_a_system[i]);
    if (!lz_layout_tree(&draft, dir, error))
        return false;
    for (guint i = 0; i < mounts->len; i++) {
        const LzMount *mount = &g_array_index(mounts, LzMount, i);
        lz_list_append(arena, *out_binds, ((LzPair){mount->source, mount->destination}));
    }
    return lz_rootfs_make_files(tree_fd, &config, error);
}

bool lz_root_fill_without_view(LzArena *arena, int layer_fd, LzSandboxRoot *root, GError **error) {
    return lay_out(arena, layer_fd, root->recipe.dir, &root->unviewed, error);
}

/* The layer below is all of the host's "/". The tree is opaque, so that it has of that only what it names. */
static bool fill_for_tools(LzArena *arena, int layer_fd, LzSandboxRoot *root, LzRootView *view, GError **error) {
    LzPairs binds = {0};
    lz_autofd int tree_fd = -1;
    view->part = "tools";
    if (!lz_tree_make_directory(layer_fd, view->part, &tree_fd, error) || !lz_tree_make_opaque(tree_fd, error)
        || !lay_out(arena, tree_fd, NULL, &binds, error))
        return false;
    LZ_EACH (paths, binds) {
        if (!is_directory_on_root_mount(paths->key))
            lz_list_append(arena, root->unviewed, *paths);
        else if (redirect(tree_fd, paths->key, error))
            lz_list_append(arena, view->shown, *paths);
        else
            return false;
    }
    return true;
}

/* ---- A directory ---- */

/* A system's own tools must open these, which only root may read. So where they are closed, blank ones stand in.
 * Those are open to all, since the view shows nothing else. */
static const LzPair stand_ins[] = {
    {"etc/.pwd.lock", ""},
    {"etc/gshadow", ""},
    {"etc/gshadow-", ""},
    {"etc/security/opasswd", ""},
    {"etc/shadow", ""},
    {"etc/shadow-", ""},
    {"etc/sudoers", SUDOERS},
    {"etc/sudoers.d", NULL},
    {"etc/sudoers.d/README", ""},
    {"root", NULL},
    {"var/cache/apt/archives/lock", ""},
    {"var/cache/apt/archives/partial", NULL},
    {"var/cache/debconf/passwords.dat", ""},
    {"var/cache/ldconfig", NULL},
    {"var/lib/apt/lists/lock", ""},
    {"var/lib/apt/lists/partial", NULL},
    {"var/lib/dpkg/lock", ""},
    {"var/lib/dpkg/lock-frontend", ""},
    {"var/lib/dpkg/triggers/Lock", ""},
    {"var/log/apt/term.log", ""},
};

static bool is_closed(int dir_fd, const char *path) {
    struct stat st;
    lz_autofd int fd = lz_path_open(dir_fd, path, O_PATH, RESOLVE_NO_SYMLINKS);
    return fd >= 0 && fstat(fd, &st) == 0 && !(st.st_mode & S_IROTH);
}

static bool add_stand_in(int layer_fd, const LzPair *file, GError **error) {
    lz_autofd int made_fd = lz_path_make(layer_fd, file->key, file->value ? S_IFREG : S_IFDIR);
    lz_autofd int fd = made_fd < 0 ? -1 : lz_path_open(layer_fd, file->key, file->value ? O_WRONLY : O_RDONLY, 0);
    if (fd < 0 || (file->value && !lz_fd_write_all(fd, file->value, strlen(file->value))))
        return lz_fail(error, errno, "make '/%s'", file->key);
    return file->value || lz_tree_make_opaque(fd, error);
}

static bool fill_for_directory(int layer_fd, const char *dir, GError **error) {
    lz_autofd int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (const LzPair *file = stand_ins; file < stand_ins + G_N_ELEMENTS(stand_ins); file++)
        if (is_closed(dir_fd, file->key) && !add_stand_in(layer_fd, file, error))
            return false;
    return true;
}

bool lz_root_fill_view(LzArena *arena, int layer_fd, LzSandboxRoot *root, LzRootView *out, GError **error) {
    if (!root->recipe.dir)
        return fill_for_tools(arena, layer_fd, root, out, error);
    const char *dir = lz_arena_keep(arena, realpath(root->recipe.dir, NULL));
    if (!dir)
        return lz_fail(error, errno, "open '%s'", root->recipe.dir);
    out->part = ".";
    lz_list_append(arena, out->shown, ((LzPair){dir, "/"}));
    return fill_for_directory(layer_fd, dir, error);
}

/* ---- The mounts below those ---- */

/* One behind a directory that is closed to the sandbox is not in the view, and stays out. */
static void add_submount(LzArena *arena, int view_fd, const LzPair *shown, const char *source, LzSandboxRoot *root) {
    const char *target = lz_arena_keep(arena, g_build_filename(shown->value, source + strlen(shown->key), NULL));
    LZ_EACH (earlier, root->unviewed)
        if (lz_text_path_within(source, earlier->key))
            return;
    lz_autofd int fd = lz_layout_is_own(target) ? -1 : lz_path_open(view_fd, target, O_PATH, RESOLVE_NO_SYMLINKS);
    if (fd >= 0)
        lz_list_append(arena, root->unviewed, ((LzPair){lz_arena_keep(arena, g_strdup(source)), target}));
}

bool lz_root_find_submounts(LzArena *arena, int view_fd, const LzRootView *view, LzSandboxRoot *root, GError **error) {
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return lz_fail(error, errno, "list the mounts");
    for (const struct mntent *mount = NULL; (mount = getmntent(mounts));)
        LZ_EACH (shown, view->shown)
            if (lz_text_path_within(mount->mnt_dir, shown->key) && !g_str_equal(mount->mnt_dir, shown->key))
                add_submount(arena, view_fd, shown, mount->mnt_dir, root);
    endmntent(mounts);
    return true;
}
