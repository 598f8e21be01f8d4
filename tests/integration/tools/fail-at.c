/* Usage: fail-at PROCESS N ERRNO NOTE COMMAND...
 *
 * Runs COMMAND, and makes one system call fail with ERRNO: the Nth that can fail, in process number PROCESS. COMMAND is
 * process 0, and its descendants follow in order of birth. Theirs are counted only up to an execve().
 * Writes the call's number to the file NOTE, which stays empty if there was no such call. Exits as COMMAND does. */
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
enum { MAX_PROCESSES = 64 };

/* These cannot fail, or only through a bug or as malloc() does. close() frees the fd whatever it returns. */
static bool can_fail(unsigned long long call) {
    static const unsigned sure[] = {SYS_arch_prctl,     SYS_brk,          SYS_clock_gettime,   SYS_clock_nanosleep,
                                    SYS_close,          SYS_exit,         SYS_exit_group,      SYS_futex,
                                    SYS_getegid,        SYS_geteuid,      SYS_getgid,          SYS_getpid,
                                    SYS_getppid,        SYS_gettid,       SYS_getuid,          SYS_mmap,
                                    SYS_mprotect,       SYS_mremap,       SYS_munmap,          SYS_rt_sigaction,
                                    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_set_robust_list, SYS_rseq,
                                    SYS_umask,          SYS_uname,        SYS_set_tid_address, SYS_wait4,
                                    SYS_waitid};
    for (size_t i = 0; i < sizeof sure / sizeof *sure; i++)
        if (sure[i] == call)
            return false;
    return true;
}

static long birth_order(pid_t pid) {
    static pid_t seen[MAX_PROCESSES];
    for (long i = 0; i < MAX_PROCESSES; i++)
        if (!seen[i] || seen[i] == pid) {
            seen[i] = pid;
            return i;
        }
    return MAX_PROCESSES;
}

/* At the entry of a call, counts it off, and fails it if it is the last. */
static void count_call(pid_t pid, long *left, long code, FILE *note) {
    struct __ptrace_syscall_info info;
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof info, &info) < 0 || info.op != PTRACE_SYSCALL_INFO_ENTRY
        || !can_fail(info.entry.nr) || --*left > 0 || ptrace(PTRACE_GETREGS, pid, NULL, &registers) < 0)
        return;
    fprintf(note, "%llu\n", registers.orig_rax);
    fflush(note);
    registers.orig_rax = -1ULL;
    registers.rax = (unsigned long long) -code;
    ptrace(PTRACE_SETREGS, pid, NULL, &registers);
}

static pid_t start_traced(char **argv) {
    pid_t pid = fork();
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execv(argv[0], argv);
        err(127, "run '%s'", argv[0]);
    }
    long options =
        PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    if (pid < 0 || waitpid(pid, NULL, 0) < 0 || ptrace(PTRACE_SETOPTIONS, pid, NULL, options) < 0)
        err(125, "trace '%s'", argv[0]);
    return pid;
}

int main(int argc, char **argv) {
    if (argc < 6)
        errx(125, "usage: fail-at PROCESS N ERRNO NOTE COMMAND...");
    long victim = strtol(argv[1], NULL, 10), left = strtol(argv[2], NULL, 10), code = strtol(argv[3], NULL, 10);
    FILE *note = fopen(argv[4], "we");
    if (!note)
        err(125, "open '%s'", argv[4]);
    pid_t first = start_traced(argv + 5), pid = first;
    for (int status = W_STOPCODE(SIGTRAP); pid > 0; pid = waitpid(-1, &status, __WALL)) {
        if (!WIFSTOPPED(status)) {
            if (pid == first)
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            continue;
        }
        long signal = WSTOPSIG(status);
        if (signal == (SIGTRAP | 0x80))
            count_call(pid, &left, code, note);
        if (pid != first && status >> 16 == PTRACE_EVENT_EXEC) {
            ptrace(PTRACE_DETACH, pid, NULL, NULL);
            continue;
        }
        if ((signal & ~0x80) == SIGTRAP || signal == SIGSTOP) /* Caused by the tracing. */
            signal = 0;
        ptrace(birth_order(pid) == victim && left > 0 ? PTRACE_SYSCALL : PTRACE_CONT, pid, NULL, signal);
    }
    err(125, "wait");
}
#else
int main(void) {
    errx(125, "only x86-64 is supported");
}
#endif
