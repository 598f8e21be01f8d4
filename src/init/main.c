/* lazaret-init: see init/init.h. Whatever fails here ends us, and so the sandbox. */
#include "init/guest.h"
#include "init/init.h"
#include "init/process.h"
#include "policy/apply.h"

#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum { WORKLOAD_UID = 1000 };

static gboolean has_pid(void *channel, void *value, void *pid) {
    const LzInitProcess *process = value;
    return process->state != LZ_PROCESS_EXITED && process->pid == *(pid_t *) pid;
}

/* A child can make us its tracer, and then waits for us at each signal. */
static gboolean reap(int signal_fd, GIOCondition condition, void *data) {
    const LzInit *init = data;
    struct signalfd_siginfo signal;
    int status = 0;
    G_GNUC_UNUSED ssize_t size = read(signal_fd, &signal, sizeof signal);
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        LzInitProcess *process = g_hash_table_find(init->processes, has_pid, &pid);
        if (WIFSTOPPED(status))
            ptrace(PTRACE_DETACH, pid, NULL, (long) (WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)));
        else if (process)
            lz_init_note_exit(process, status);
    }
    return G_SOURCE_CONTINUE;
}

static bool watch_children(LzInit *init, GError **error) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int fd = sigprocmask(SIG_BLOCK, &children, NULL) < 0 ? -1 : signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        return lz_fail(error, errno, "watch for children");
    g_unix_fd_add(fd, G_IO_IN, reap, init);
    return true;
}

static bool protect_self(GError **error) {
    (void) signal(SIGPIPE, SIG_IGN);
    return (getpid() == 1 || lz_fail(error, 0, "it runs only as process 1 of a sandbox"))
        && (prctl(PR_SET_DUMPABLE, 0) == 0 || lz_fail(error, errno, "become undumpable"));
}

static bool choose_user(LzInit *init, char **arguments, GError **error) {
    init->is_guest = *arguments && g_str_equal(*arguments, LZ_INIT_GUEST);
    if (init->is_guest && !lz_guest_open(arguments + 1, error))
        return false;
    init->account.uid = init->is_guest ? lz_guest_user() : WORKLOAD_UID;
    return true;
}

static void on_close(void *init, const GError *error) {
    _exit(error ? 1 : 0);
}

int main(int argc, char **argv) {
    GError *error = NULL;
    LzInit init = {
        .processes = g_hash_table_new(NULL, NULL), .ports = g_hash_table_new(NULL, NULL), .workdir = LZ_WORKSPACE};
    if (argc > 2 && g_str_equal(argv[1], LZ_INIT_ENGINE))
        return lz_init_run_engine(argv + 2);
    if (!choose_user(&init, argv + 1, &error) || !protect_self(&error) || !watch_children(&init, &error)) {
        (void) fprintf(stderr, "lazaret-init: %s\n", error->message);
        return 1;
    }
    init.supervisor = lz_connection_new(
        STDIN_FILENO, &(LzConnectionHandlers){lz_init_serve, on_close, .takes_fds = !init.is_guest}, &init);
    lz_connection_send_number(init.supervisor, LZ_HELLO, 0, LZ_PROTOCOL_VERSION);
    for (;;)
        g_main_context_iteration(NULL, true);
}
