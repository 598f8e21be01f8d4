/* Usage: kill-at N COMMAND...
 *
 * Sends COMMAND, but not its children, SIGKILL as it enters its Nth system call; with N = 0, never. Prints how many
 * calls it entered. Counting calls makes a moment mean the same on a fast machine and a slow one.
 * COMMAND's stdout goes to stderr. */
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_traced(char **argv) {
    pid_t pid = fork();
    if (pid == 0) {
        if (dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(argv[0], argv);
        err(127, "run '%s'", argv[0]);
    }
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    if (pid < 0 || waitpid(pid, NULL, 0) < 0 || ptrace(PTRACE_SETOPTIONS, pid, NULL, options) < 0)
        err(1, "trace '%s'", argv[0]);
    return pid;
}

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: kill-at N COMMAND...");
    long fatal = strtol(argv[1], NULL, 10), calls = 0, pending_signal = 0;
    pid_t pid = start_traced(argv + 2);
    bool in_call = false;
    int status;
    do {
        if (fatal > 0 && calls == fatal)
            kill(pid, SIGKILL);
        else
            ptrace(PTRACE_SYSCALL, pid, NULL, pending_signal);
        if (waitpid(pid, &status, 0) < 0)
            err(1, "wait");
        pending_signal = 0;
        if (WSTOPSIG(status) == (SIGTRAP | 0x80)) {
            in_call = !in_call;
            calls += in_call;
        } else if (WSTOPSIG(status) != SIGTRAP) {
            pending_signal = WSTOPSIG(status);
        }
    } while (WIFSTOPPED(status));

    printf("%ld\n", calls);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    return WTERMSIG(status) == SIGKILL && calls == fatal ? 0 : 128 + WTERMSIG(status);
}
