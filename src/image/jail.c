/* A jail has new namespaces, a root with only what it is shown, a leased uid, and the system calls of a sandbox.
 * enter(), near the end, is the whole story. Its process 1 is ours and only waits, so that all of it dies with us. */
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "image/image.h"
#include "linux/credentials.h"
#include "linux/mount_calls.h"
#include "linux/namespaces.h"
#include "linux/self.h"
#include "policy/calls.h"
#include "sandbox/userns_permit.h"

#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MAX_QUOTED = 500 };

static bool become_root_of_a_namespace(GError **error) {
    g_autofree char *uids = g_strdup_printf("0 %u 1", geteuid());
    g_autofree char *gids = g_strdup_printf("0 %u 1", getegid());
    /* clang-format off */
    return lz_userns_permit_obtain(error)
        && (unshare(CLONE_NEWUSER) == 0 || lz_fail(error, errno, "make a user namespace"))
        && lz_file_write(AT_FDCWD, "/proc/self/setgroups", "deny", error)
        && lz_file_write(AT_FDCWD, "/proc/self/uid_map", uids, error)
        && lz_file_write(AT_FDCWD, "/proc/self/gid_map", gids, error);
    /* clang-format on */
}

/* With no listener, a call that a sandbox's supervisor would hear of just fails. */
bool lz_jails_prepare(LzPull *pull, GError **error) {
    LzExtras extras = {0};
    lz_calls_add_filters(pull->arena, &lz_policy_defaults, 0, &extras);
    if (!lz_filter_prepend(pull->arena, extras.filters, -1, &pull->filter, error))
        return false;
    if (lz_self_is_rootless())
        return geteuid() == 0 || become_root_of_a_namespace(error);
    return lz_lease_take(pull->data, NULL, NULL, &pull->lease, error);
}

bool lz_jails_give(const LzPull *pull, int dir_fd, const char *name, GError **error) {
    return fchownat(dir_fd, name, pull->lease.uid, pull->lease.gid, AT_SYMLINK_NOFOLLOW) == 0
        || lz_fail(error, errno, "give '%s' away", name);
}

static bool show(int root_fd, const LzPair *paths, GError **error) {
    lz_autofd int source_fd = open(paths->key, O_PATH | O_CLOEXEC), target_fd = -1;
    struct stat st;
    if (source_fd < 0 || fstat(source_fd, &st) < 0)
        return errno == ENOENT || lz_fail(error, errno, "open '%s'", paths->key);
    if ((target_fd = lz_path_make(root_fd, paths->value, S_ISDIR(st.st_mode) ? S_IFDIR : S_IFREG)) < 0)
        return lz_fail(error, errno, "make '%s'", paths->value);
    return lz_mount_bind(source_fd, target_fd, (LzAttributes){.set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID}, error)
        || lz_wrap(error, "'%s'", paths->key);
}

static bool enter_root(const LzPull *pull, const LzJail *jail, GError **error) {
    g_autofree char *path = g_build_filename(pull->data, pull->staging.path, jail->root, NULL);
    lz_autofd int root_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return lz_fail(error, errno, "open '%s'", path);
    LZ_EACH (paths, jail->binds)
        if (!show(root_fd, paths, error))
            return false;
    return (fchdir(root_fd) == 0 && chroot(".") == 0) || lz_fail(error, errno, "enter '%s'", path);
}

static bool place_fds(const LzJail *jail, GError **error) {
    const int fds[] = {jail->fds[0], jail->fds[1], jail->log_fd};
    lz_autofd int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int number = 0; number <= STDERR_FILENO; number++)
        if (dup2(fds[number] < 0 ? null_fd : fds[number], number) < 0)
            return lz_fail(error, errno, "pass on fd %d", number);
    lz_fd_clear(&null_fd);
    return lz_fd_close_others(STDERR_FILENO + 1, NULL, 0, error);
}

/* In the child. Process 1 does not return. */
static bool leave_process_1(GError **error) {
    pid_t pid = fork();
    if (pid <= 0)
        return pid == 0 || lz_fail(error, errno, "start a process");
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    int status = lz_process_reap(pid);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static bool drop_privileges(const LzPull *pull, const LzJail *jail, GError **error) {
    uint64_t kept = jail->reads_all ? 1U << CAP_DAC_READ_SEARCH : 0;
    return lz_credentials_apply(&(LzUser){.uid = pull->lease.uid, .gid = pull->lease.gid},
                                &(LzCapabilitySets){kept, kept, kept, kept, kept}, !pull->lease.uid, error)
        && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 || lz_fail(error, errno, "set no_new_privs"));
}

/* skopeo gives root the directories that an archive only implies, and fails if it cannot. */
static bool ignore_owners(GError **error) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int result = filter ? seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(fchownat), 0) : -ENOMEM;
    result = result < 0 ? result : seccomp_load(filter);
    seccomp_release(filter);
    return result == 0 || lz_fail(error, -result, "load a filter");
}

static bool die_with_parent(int parent_pidfd, GError **error) {
    return (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && !lz_process_await(parent_pidfd, 0)
            && prctl(PR_SET_DUMPABLE, 0) == 0 && setsid() >= 0)
        || lz_fail(error, errno, "tie the jail to its parent");
}

static bool enter(const LzPull *pull, const LzJail *jail, int parent_pidfd, GError **error) {
    lz_process_reset_signals();
    umask(022);
    /* clang-format off */
    return die_with_parent(parent_pidfd, error)
        && place_fds(jail, error)
        && enter_root(pull, jail, error)
        && leave_process_1(error)
        && drop_privileges(pull, jail, error)
        && ignore_owners(error)
        && lz_filter_load(pull->filter, &(LzSeccomp){0}, &(int){-1}, error)
        && jail->run(jail->data, error);
    /* clang-format on */
}

bool lz_jail_start(const LzPull *pull, LzJail *jail, GError **error) {
    uint64_t namespaces = CLONE_NEWIPC | CLONE_NEWNS | CLONE_NEWPID | (jail->has_network ? 0 : CLONE_NEWNET);
    lz_autofd int own_pidfd = pidfd_open(getpid(), 0), log_fd = memfd_create("log", MFD_CLOEXEC);
    jail->log_fd = log_fd;
    pid_t pid = own_pidfd < 0 || log_fd < 0 ? -1 : lz_namespaces_clone(namespaces, -1);
    if (pid < 0)
        return lz_fail(error, errno, "start a confined process");
    if (pid == 0) {
        GError *failure = NULL;
        if (!enter(pull, jail, own_pidfd, &failure))
            dprintf(STDERR_FILENO, "%s\n", failure->message);
        _exit(failure != NULL);
    }
    jail->log_fd = g_steal_fd(&log_fd);
    jail->pid = pid;
    jail->pidfd = pidfd_open(pid, 0);
    return jail->pidfd >= 0 || lz_fail(error, errno, "open process %d", pid);
}

/* The end is where a program says why it failed. */
static bool quote_failure(int status, int log_fd, GError **error) {
    char tail[MAX_QUOTED + 1] = "";
    g_autofree char *ending = lz_process_describe(status);
    if (pread(log_fd, tail, MAX_QUOTED, MAX(lseek(log_fd, 0, SEEK_END) - MAX_QUOTED, 0)) <= 0)
        return lz_fail(error, 0, "%s", ending);
    g_autofree char *text = g_utf8_make_valid(g_strstrip(tail), -1);
    return lz_fail(error, 0, "%s", text);
}

bool lz_jail_finish(LzJail *jail, GError **error) {
    while (!lz_process_await(jail->pidfd, 100))
        if (!lz_progress_check(error))
            return false;
    int status = lz_process_reap(jail->pid);
    bool has_succeeded = status == 0 || quote_failure(status, jail->log_fd, error);
    jail->pid = 0;
    lz_fd_clear(&jail->pidfd);
    lz_fd_clear(&jail->log_fd);
    return has_succeeded;
}

void lz_jail_clear(LzJail *jail) {
    if (!jail->pid)
        return;
    kill(jail->pid, SIGKILL);
    lz_process_reap(jail->pid);
    jail->pid = 0;
    lz_fd_clear(&jail->pidfd);
    lz_fd_clear(&jail->log_fd);
}
