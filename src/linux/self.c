#include "linux/self.h"
#include "base/fd.h"
#include "base/log.h"
#include "linux/remap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#define EXE "/proc/self/exe"
#define ORIGIN_VARIABLE "_LAZARET_ORIGIN"
#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)
#define MFD_EXECUTABLE 0x10U               /* MFD_EXEC, since Linux 6.3. */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU /* Its inode number, which the kernel fixes. */

static char *origin; /* Where the program lay before it was sealed. */

static bool is_sealed(void) {
    g_autofree char *path = g_file_read_link(EXE, NULL);
    lz_autofd int fd = open(EXE, O_RDONLY | O_CLOEXEC);
    struct statvfs mount;
    /* The file is a mount of its own that belongs to no namespace. An upgrade may have just replaced it. */
    if (g_strcmp0(path, "/") == 0 || g_strcmp0(path, "/ (deleted)") == 0)
        return fstatvfs(fd, &mount) == 0 && mount.f_flag & ST_RDONLY;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS;
}

/* Once its fd closes, the mount is in no namespace, and so nobody can make it writable again. */
static int open_read_only_view(void) {
    lz_autofd int fd = open_tree(AT_FDCWD, EXE, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    return fd >= 0 && mount_setattr(fd, "", AT_EMPTY_PATH, &change, sizeof change) == 0 ? g_steal_fd(&fd) : -1;
}

/* Slower, but it needs no privilege. */
static int open_sealed_copy(void) {
    lz_autofd int source = open(EXE, O_RDONLY | O_CLOEXEC);
    lz_autofd int fd = memfd_create("lazaret", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXECUTABLE);
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create("lazaret", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    ssize_t copied = source >= 0 && fd >= 0 ? 1 : -1;
    while (copied > 0)
        copied = sendfile(fd, source, NULL, 1 << 30);
    return copied == 0 && fcntl(fd, F_ADD_SEALS, SEALS) == 0 ? g_steal_fd(&fd) : -1;
}

/* Much quicker than to start again, but a kernel may be built without the call that it takes. */
static bool move_onto(int view_fd) {
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", view_fd);
    lz_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if ((fd >= 0 || lz_fail(&error, errno, "open its view")) && lz_remap_program(fd, &error))
        return is_sealed();
    lz_log_debug("the program must start again: %s", error->message);
    return false;
}

static bool start_again(int view_fd, char **argv, GError **error) {
    lz_autofd int copy_fd = view_fd < 0 ? open_sealed_copy() : -1;
    int fd = MAX(view_fd, copy_fd);
    if (fd >= 0 && setenv(ORIGIN_VARIABLE, origin, true) == 0)
        execveat(fd, "", argv, environ, AT_EMPTY_PATH);
    return lz_fail(error, errno, "run from a read-only view of '%s'", origin);
}

bool lz_self_seal(char **argv, GError **error) {
    prctl(PR_SET_NAME, "lazaret");
    if (getenv(ORIGIN_VARIABLE)) {
        origin = g_strdup(getenv(ORIGIN_VARIABLE));
        unsetenv(ORIGIN_VARIABLE);
        return is_sealed() || lz_fail(error, 0, "%s is set, but the program is not sealed", ORIGIN_VARIABLE);
    }
    if (!(origin = g_file_read_link(EXE, error)))
        return false;
    lz_autofd int view_fd = open_read_only_view();
    return (view_fd >= 0 && move_onto(view_fd)) || start_again(view_fd, argv, error);
}

char *lz_self_sibling(const char *name, GError **error) {
    g_autofree char *path = origin ? g_strdup(origin) : g_file_read_link(EXE, error);
    g_autofree char *dir = path ? g_path_get_dirname(path) : NULL;
    return dir ? g_build_filename(dir, name, NULL) : NULL;
}

bool lz_self_is_rootless(void) {
    struct stat st;
    return geteuid() != 0 || (stat("/proc/self/ns/user", &st) == 0 && st.st_ino != INITIAL_USER_NAMESPACE);
}

bool lz_self_check_kernel(GError **error) {
    struct utsname system;
    if (uname(&system) < 0)
        return lz_fail(error, errno, "find the kernel's version");
    /* The UNAME26 personality fakes a 2.6, so the version only explains a call that is really missing. */
    if (mount_setattr(-1, "", 0, NULL, 0) < 0 && errno == ENOSYS)
        return lz_fail(error, 0, "lazaret needs Linux 5.12 or newer, and this %s lacks mount_setattr", system.release);
    return true;
}

const char *lz_self_runtime_directory(LzArena *arena) {
    if (!lz_self_is_rootless())
        return "/run";
    const char *path = lz_arena_printf(arena, "/run/user/%u", geteuid());
    if (access(path, W_OK) < 0)
        path = getenv("XDG_RUNTIME_DIR");
    return path && *path ? path : NULL;
}
