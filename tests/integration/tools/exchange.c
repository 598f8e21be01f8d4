/* Usage: exchange SEED PATH PATH COMMAND...
 *
 * Runs COMMAND, and swaps the two names at random between the system calls of all its processes. That is a hostile
 * neighbour on a shared volume, but one that wins its races however busy the machine is. Exits as COMMAND does. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80, CALLS_PER_SWAP = 4 };

static pid_t launch(char **command) {
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0L, 0L);
        execvp(command[0], command);
        err(127, "run '%s'", command[0]);
    }
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;
    if (pid < 0 || waitpid(pid, NULL, 0) < 0 || ptrace(PTRACE_SETOPTIONS, pid, 0L, options) < 0
        || ptrace(PTRACE_SYSCALL, pid, 0L, 0L) < 0)
        err(127, "trace '%s'", command[0]);
    return pid;
}

int main(int argc, char **argv) {
    if (argc < 5)
        errx(127, "usage: exchange SEED PATH PATH COMMAND...");
    unsigned seed = strtoul(argv[1], NULL, 10);
    pid_t command = launch(argv + 4);
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (pid == command && !WIFSTOPPED(status))
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        long stop = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        /* A call stops twice: on the way in and on the way out. */
        if (stop == SYSCALL_STOP && rand_r(&seed) % (2 * CALLS_PER_SWAP) == 0
            && renameat2(AT_FDCWD, argv[2], AT_FDCWD, argv[3], RENAME_EXCHANGE) < 0)
            err(127, "exchange '%s' and '%s'", argv[2], argv[3]);
        ptrace(PTRACE_SYSCALL, pid, 0L, stop == SYSCALL_STOP || stop == SIGTRAP || stop == SIGSTOP ? 0 : stop);
    }
    err(127, "wait");
}
