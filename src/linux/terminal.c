#include "linux/terminal.h"
#include "base/path.h"
#include "linux/mount_calls.h"

#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

static bool is_character_device(int fd, unsigned major, unsigned minor) {
    struct stat st;
    return fstat(fd, &st) == 0 && S_ISCHR(st.st_mode) && st.st_rdev == makedev(major, minor);
}

static bool open_master(int root_fd, int *out_fd, GError **error) {
    lz_autofd int pts_fd = lz_path_open(root_fd, "/dev/pts", O_PATH | O_DIRECTORY, 0);
    struct statfs fs;
    if (pts_fd < 0 || fstatfs(pts_fd, &fs) < 0)
        return lz_fail(error, errno, "open '/dev/pts'");
    if (fs.f_type != DEVPTS_SUPER_MAGIC)
        return lz_fail(error, 0, "'/dev/pts' is not a devpts mount");
    lz_autofd int fd = lz_path_open_beneath(pts_fd, "ptmx", O_RDWR | O_NOCTTY);
    if (fd < 0 || !is_character_device(fd, 5, 2))
        return lz_fail(error, fd < 0 ? errno : ENOTTY, "open '/dev/pts/ptmx'");
    *out_fd = g_steal_fd(&fd);
    return true;
}

bool lz_terminal_attach(int root_fd, const LzProcess *process, int *out_master, GError **error) {
    lz_autofd int master = -1;
    if (!open_master(root_fd, &master, error))
        return lz_wrap(error, "process.terminal");
    struct winsize size = {.ws_row = process->console_size.height, .ws_col = process->console_size.width};
    /* The peer comes from the master itself. Its name could lead anywhere. */
    lz_autofd int peer =
        ioctl(master, TIOCSPTLCK, &(int){0}) < 0 ? -1 : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (peer < 0 || ioctl(master, TIOCSWINSZ, &size) < 0 || fchown(peer, process->user.uid, (gid_t) -1) < 0
        || dup2(peer, STDIN_FILENO) < 0 || dup2(peer, STDOUT_FILENO) < 0 || dup2(peer, STDERR_FILENO) < 0
        || ioctl(peer, TIOCSCTTY, 0) < 0)
        return lz_fail(error, errno, "process.terminal: set up the terminal");
    *out_master = g_steal_fd(&master);
    return true;
}

bool lz_terminal_bind_console(int root_fd, GError **error) {
    lz_autofd int target_fd = lz_path_make(root_fd, "/dev/console", S_IFREG);
    struct statfs fs;
    if (target_fd < 0 || fstatfs(target_fd, &fs) < 0)
        return lz_fail(error, errno, "make '/dev/console'");
    if (fs.f_type == PROC_SUPER_MAGIC)
        return lz_fail(error, 0, "'/dev/console' leads into /proc");
    return lz_mount_bind(STDIN_FILENO, target_fd, (LzAttributes){0}, error) || lz_wrap(error, "mount '/dev/console'");
}

/* The workload may have removed its own, so as to be left with the host's. */
static bool open_null(int root_fd, int *out_fd, GError **error) {
    lz_autofd int scratch_fd = -1;
    *out_fd = lz_path_open_node(root_fd, "/dev/null", O_RDWR, S_IFCHR, makedev(1, 3));
    if (*out_fd >= 0)
        return true;
    /* EPERM means a user namespace, which has no say over the host's node. */
    if (!lz_mount_new("tmpfs", NULL, (LzStrings){0}, 0, &scratch_fd, error))
        return lz_forgive(error, EPERM);
    if (mknodat(scratch_fd, "null", S_IFCHR | 0600, makedev(1, 3)) < 0)
        return errno == EPERM || lz_fail(error, errno, "make a null device");
    *out_fd = fchmodat(scratch_fd, "null", 0666, 0) < 0 ? -1 : openat(scratch_fd, "null", O_RDWR | O_CLOEXEC);
    return *out_fd >= 0 || lz_fail(error, errno, "open a null device");
}

bool lz_stdio_swap_null(int root_fd, GError **error) {
    lz_autofd int null_fd = -1;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat st;
        if (fstat(fd, &st) < 0)
            return lz_fail(error, errno, "look at fd %d", fd);
        if (!S_ISCHR(st.st_mode) || st.st_rdev != makedev(1, 3))
            continue;
        if (null_fd < 0 && !open_null(root_fd, &null_fd, error))
            return false;
        if (null_fd >= 0 && (fcntl(null_fd, F_SETFL, 0) < 0 || dup2(null_fd, fd) < 0))
            return lz_fail(error, errno, "reopen '/dev/null'");
    }
    return true;
}

/* Not a device, such as the caller's terminal, and not a file that was only meant to be read. */
static bool may_be_given(int fd, const struct stat *st) {
    return S_ISFIFO(st->st_mode)
        || (S_ISREG(st->st_mode) && fd != STDIN_FILENO && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY);
}

bool lz_stdio_give(int fd, uid_t uid, GError **error) {
    struct stat st;
    if (fstat(fd, &st) == 0 && st.st_uid != uid && may_be_given(fd, &st) && fchown(fd, uid, (gid_t) -1) < 0
        && errno != EPERM && errno != EROFS && errno != EINVAL)
        return lz_fail(error, errno, "give stdio to uid %u", uid);
    return true;
}
