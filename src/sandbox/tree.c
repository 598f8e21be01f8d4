#include "base/file.h"
#include "base/text.h"
#include "egress/proxy.h"
#include "sandbox/browsers.h"
#include "sandbox/layout.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_ENTRIES = 1000, MAX_COPIED = 16 << 10 };

/* Where a tree's own /etc/gitconfig is shown. */
#define OWN_GITCONFIG "/etc/gitconfig.root"

static const LzFile generated[] = {
    {"/etc/passwd", "root:x:0:0::/:/bin/sh\nagent:x:1000:1000::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
     false},
    {"/etc/group", "root:x:0:\nagent:x:1000:\nnogroup:x:65534:\n", false},
    {"/etc/hostname", "sandbox\n", false},
    {"/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n", false},
    /* So that localhost has both addresses. IPv4 comes first, since many clients try only one. */
    {"/etc/host.conf", "multi on\n", false},
    {"/etc/gai.conf", "precedence ::ffff:0:0/96 100\n", false},
    {"/etc/resolv.conf", LZ_PROXY_RESOLV_CONF, false},
    {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n", false},
    /* A read-only mount belongs to nobody. git distrusts that to guard one user from another, and here is one. */
    {"/etc/gitconfig", "[safe]\n\tdirectory = *\n[include]\n\tpath = " OWN_GITCONFIG "\n", false},
    {"/var/tmp", "../tmp", true},
};

/* What any of the host's programs needs, and all that an engine gets. */
#define LOADER_PATTERNS                                                                                                \
    "/bin", "/lib", "/lib32", "/lib64", "/libx32", "/sbin", "/usr", "/etc/alternatives", "/etc/ld.so.*"
static const char *const engine_patterns[] = {LOADER_PATTERNS, NULL};

/* Of the host, only its tools and what they cannot start without. None of this says who uses the machine. A folder
 * that also holds keys or passwords is named by its harmless parts. */
static const char *const host_patterns[] = {
    LOADER_PATTERNS,
    /* The system */
    "/etc/debian_version", "/etc/fonts", "/etc/inputrc", "/etc/locale.alias", "/etc/localtime", "/etc/magic*",
    "/etc/mime.types", "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/terminfo", "/etc/timezone",
    /* Certificates, where Debian, Red Hat, Alpine, Arch and SUSE keep them */
    "/etc/ca-certificates/extracted", "/etc/crypto-policies", "/etc/pki/ca-trust", "/etc/pki/java/cacerts",
    "/etc/pki/tls/cert.pem", "/etc/pki/tls/certs", "/etc/pki/tls/ct_log_list.cnf", "/etc/pki/tls/fips_local.cnf",
    "/etc/pki/tls/openssl.cnf", "/etc/pki/tls/openssl.d", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
    "/etc/ssl/certs", "/etc/ssl/ct_log_list.cnf", "/etc/ssl/openssl.cnf", "/var/lib/ca-certificates",
    /* Languages and tools */
    "/etc/ImageMagick-*", "/etc/R", "/etc/chromium.d", "/etc/gdb", "/etc/java*", "/etc/matplotlibrc",
    "/etc/maven/logging", "/etc/maven/m2.conf", "/etc/perl", "/etc/python*", "/etc/texmf", NULL};

static const char *const our_own[] = {"/dev", "/proc", "/sys", "/tmp", "/workspace", NULL};

typedef enum { HIDE, SHOW, LOOK_INSIDE } Choice;

/* A "*" can only be at the end. */
static Choice choose_of_host(const char *const *patterns, const char *path) {
    for (; *patterns; patterns++) {
        const char *pattern = *patterns, *rest = path;
        for (; *rest && *rest == *pattern; rest++)
            pattern++;
        if (*pattern == '*' || (!*pattern && !*rest))
            return SHOW;
        if (!*rest && *pattern == '/')
            return LOOK_INSIDE;
    }
    return HIDE;
}

static Choice choose_of_tree(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(generated); i++) {
        if (g_str_equal(generated[i].path, path))
            return HIDE;
        if (lz_text_path_within(generated[i].path, path))
            return LOOK_INSIDE;
    }
    return g_strv_contains(our_own, path) || lz_browsers_own(path) ? HIDE : SHOW;
}

static bool mirror(const LzLayoutDraft *draft, const char *tree, const char *dir, GError **error);

static void add_file(const LzLayoutDraft *draft, LzFile file) {
    file.path = lz_arena_printf(draft->arena, "%s%s", draft->prefix, file.path);
    lz_list_append(draft->arena, draft->extras->files, file);
}

/* That is quicker than a mount. Anyone may read the copy, so only if anyone may read the file. */
static bool copy_small_text(const LzLayoutDraft *draft, const char *path, const struct stat *st) {
    size_t size = 0;
    bool is_plain = (st->st_mode & (S_IFMT | S_IROTH | S_IXUSR)) == (S_IFREG | S_IROTH) && st->st_size <= MAX_COPIED;
    const char *text = is_plain ? lz_arena_keep(draft->arena, lz_file_read(AT_FDCWD, path, &size, NULL)) : NULL;
    if (!text || strlen(text) != size)
        return false;
    add_file(draft, (LzFile){path, text, false});
    return true;
}

/* A link is made anew, and so leads where it does inside the sandbox. */
static bool mirror_entry(const LzLayoutDraft *draft, const char *tree, const char *name, GError **error) {
    const char *path = tree && g_str_equal(name, "/etc/gitconfig") ? OWN_GITCONFIG : name;
    Choice choice =
        tree ? choose_of_tree(path) : choose_of_host(draft->is_engines ? engine_patterns : host_patterns, path);
    struct stat st;
    if (choice == HIDE)
        return true;
    const char *source = lz_arena_printf(draft->arena, "%s%s", tree ? tree : "", name);
    if (lstat(source, &st) < 0)
        return lz_fail(error, errno, "look at '%s'", source);
    if (choice == LOOK_INSIDE)
        return !S_ISDIR(st.st_mode) || mirror(draft, tree, path, error);
    /* It is made anew, to take a file of ours beside its own. Anyone may enter the copy, so only if anyone may enter
     * it. */
    if (tree && S_ISDIR(st.st_mode) && st.st_mode & S_IXOTH && lz_browsers_pass_through(path)) {
        add_file(draft, (LzFile){path, NULL, false});
        return mirror(draft, tree, path, error);
    }
    if (!tree && copy_small_text(draft, source, &st))
        return true;
    if (S_ISDIR(st.st_mode) || S_ISREG(st.st_mode))
        lz_layout_bind(draft, source, path);
    if (!S_ISLNK(st.st_mode))
        return true;
    LzFile link = {path, lz_arena_keep(draft->arena, g_file_read_link(source, error)), true};
    add_file(draft, link);
    return link.text != NULL;
}

static bool mirror(const LzLayoutDraft *draft, const char *tree, const char *dir, GError **error) {
    g_autofree char *source = g_strconcat(tree ? tree : "", dir, "/", NULL);
    g_auto(GStrv) names = lz_file_list(AT_FDCWD, source, DT_UNKNOWN, error);
    if (tree && names && g_strv_length(names) > MAX_ENTRIES)
        return lz_fail(error, 0, "'%s' has more than the limit of %d entries", source, MAX_ENTRIES);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_strconcat(dir, "/", *name, NULL);
        if (!mirror_entry(draft, tree, path, error))
            return false;
    }
    return names != NULL;
}

bool lz_layout_tree(const LzLayoutDraft *draft, const char *tree, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(generated); i++)
        add_file(draft, generated[i]);
    return mirror(draft, tree, "", error);
}
