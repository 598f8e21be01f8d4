#include "linux/program.h"
#include "base/path.h"
#include "linux/passwd.h"

#include <stdio.h>
#include <string.h>

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
enum { MAX_PASSWD = 4 << 20 };

/* The file is the image's: it may be a FIFO, a device or endless. */
static char *read_home(int root_fd, uint32_t uid) {
    lz_autofd int fd = lz_path_open_node(root_fd, "/etc/passwd", O_RDONLY, S_IFREG, 0);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0 || st.st_size == 0)
        return NULL;
    size_t room = (size_t) MIN(st.st_size, MAX_PASSWD);
    g_autofree char *text = g_malloc(room);
    ssize_t size = read(fd, text, room);
    return size > 0 ? lz_passwd_find(text, (size_t) size, uid, LZ_PASSWD_HOME) : NULL;
}

static guint hash_name(const void *entry) {
    guint hash = 5381;
    for (const unsigned char *c = entry; *c && *c != '='; c++)
        hash = hash * 33 + *c;
    return hash;
}

static gboolean same_name(const void *a, const void *b) {
    return strncmp(a, b, strcspn(a, "=") + 1) == 0;
}

LzStrings lz_program_environment(LzArena *arena, LzStrings given, int root_fd, uint32_t uid) {
    g_autoptr(GHashTable) slots = g_hash_table_new(hash_name, same_name);
    LzStrings env = {lz_arena_array(arena, const char *, given.count + 2), 0};
    LZ_EACH (entry, given) {
        const char **slot = g_hash_table_lookup(slots, *entry);
        if (!slot)
            g_hash_table_insert(slots, (void *) *entry, slot = &env.items[env.count++]);
        *slot = *entry;
    }
    const char **home = g_hash_table_lookup(slots, "HOME=");
    if (!home || g_str_equal(*home, "HOME=")) {
        g_autofree char *found = read_home(root_fd, uid);
        *(home ? home : &env.items[env.count++]) = lz_arena_printf(arena, "HOME=%s", found ? found : "/");
    }
    return env;
}

/* Returns 0 or an errno. */
static int check_executable(const char *path) {
    struct stat st;
    if (stat(path, &st) < 0)
        return errno;
    if (S_ISDIR(st.st_mode))
        return EISDIR;
    if (!S_ISREG(st.st_mode) || !(st.st_mode & 0111))
        return EACCES;
    /* An old seccomp profile may refuse the call itself, with another errno. */
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0 && errno == EACCES ? EACCES : 0;
}

/* In the very words of runc, down to the case: scripts and engines look for them. */
static bool fail_to_exec(const char *path, int cause, GError **error) {
    const char *text = strerror(cause);
    return lz_fail(error, cause == ENOENT ? LZ_PROGRAM_MISSING : LZ_PROGRAM_UNFIT, "exec %s: %c%s%s", path,
                   g_ascii_tolower(*text), text + 1, cause == EISDIR ? ": permission denied" : "");
}

const char *lz_program_find(LzArena *arena, const char *name, LzStrings env, GError **error) {
    if (strchr(name, '/')) {
        int cause = check_executable(name);
        return !cause || fail_to_exec(name, cause, error) ? name : NULL;
    }
    const char *search = g_environ_getenv((char **) env.items, "PATH");
    const char *denied = NULL;
    char *rest = lz_arena_keep(arena, g_strdup(search ? search : DEFAULT_PATH));
    for (const char *dir = NULL; (dir = strsep(&rest, ":"));) {
        const char *path = lz_arena_printf(arena, "%s/%s", *dir ? dir : ".", name);
        int cause = check_executable(path);
        if (!cause)
            return path;
        if (cause == EACCES && !denied && access(path, F_OK) == 0)
            denied = path;
    }
    if (denied)
        fail_to_exec(denied, EACCES, error);
    else
        lz_error_set(error, LZ_PROGRAM_MISSING, "exec: \"%s\": executable file not found in $PATH", name);
    return NULL;
}

bool lz_program_exec(const char *path, LzStrings args, LzStrings env, GError **error) {
    execve(path, (char *const *) args.items, (char *const *) env.items);
    return fail_to_exec(path, errno, error);
}
