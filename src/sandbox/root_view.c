/* The layer that goes over the host's files, in a view of them. */
#include "base/path.h"
#include "linux/rootfs.h"
#include "sandbox/layout.h"
#include "storage/tree.h"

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

static bool show_directories(LzArena *arena, int tree_fd, const GArray *binds, LzSandboxRoot *root, GError **error) {
    for (guint i = 0; i < binds->len; i++) {
        const char *path = g_array_index(binds, LzMount, i).source;
        if (!is_directory_on_root_mount(path))
            lz_list_append(arena, root->unviewed, path);
        else if (!redirect(tree_fd, path, error))
            return false;
    }
    return true;
}

/* The layer below is all of the host's "/". The tree is opaque, so that it has of that only what it names. */
static bool fill_for_tools(LzArena *arena, int layer_fd, const char *part, LzSandboxRoot *root, GError **error) {
    g_autoptr(GArray) binds = g_array_new(true, true, sizeof(LzMount));
    g_autoptr(GString) unused = g_string_new(NULL);
    LzConfig config = {0};
    lz_autofd int tree_fd = -1;
    LzLayoutDraft draft = {arena, binds, &config.extras, "", .stamp = &(LzHostStamp){.text = unused}};
    for (size_t i = 0; i < G_N_ELEMENTS(of_a_system); i++)
        lz_layout_add_file(&draft, of_a_system[i]);
    /* clang-format off */
    return lz_layout_tree(&draft, NULL, error)
        && lz_tree_make_directory(layer_fd, part, &tree_fd, error)
        && lz_tree_make_opaque(tree_fd, error)
        && lz_rootfs_make_files(tree_fd, &config, error)
        && show_directories(arena, tree_fd, binds, root, error);
    /* clang-format on */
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

bool lz_root_fill_view(LzArena *arena, int layer_fd, LzSandboxRoot *root, const char **out_part, GError **error) {
    *out_part = root->recipe.dir ? "." : "tools";
    if (root->recipe.dir)
        return fill_for_directory(layer_fd, root->recipe.dir, error);
    return fill_for_tools(arena, layer_fd, *out_part, root, error);
}
