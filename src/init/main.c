/* lazaret-init: see sandbox/init.h. */
#include "sandbox/init.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OWNER_FD = STDIN_FILENO, NOT_EXECUTABLE = 126, NOT_FOUND = 127, LOOK_MS = 100 };

static sigset_t children;
static int given[LZ_INIT_START + 1]; /* 0 where there is none. All lie above those that they will become. */
static pid_t command;
static long max_processes; /* Only inside gVisor. */
static int hits;

static int give_up(void) {
    int cause = errno;
    return write(given[LZ_INIT_START], &cause, sizeof cause) < 0 || cause != ENOENT ? NOT_EXECUTABLE : NOT_FOUND;
}

static int become_command(void) {
    static char words[LZ_MAX_WORDS + 1], *args[LZ_MAX_WORDS];
    size_t size = 0, count = 0;
    char *word = words;
    for (int fd = 0; fd < LZ_INIT_START; fd++)
        if (given[fd] && dup2(given[fd], fd) < 0)
            return give_up();
    if (setsid() < 0 || sigprocmask(SIG_UNBLOCK, &children, NULL) < 0)
        return give_up();
    for (ssize_t part = 1; part > 0; size += part > 0 ? (size_t) part : 0)
        part = read(given[LZ_INIT_START], words + size, LZ_MAX_WORDS - size);
    words[size] = '\0'; /* The buffers may hold the command of the vfork(). */
    for (clearenv(); *word; word += strlen(word) + 1)
        putenv(word);
    for (word++; word < words + size; word += strlen(word) + 1)
        args[count++] = word;
    args[count] = NULL;
    if (count)
        execvp(*args, args);
    return give_up();
}

static bool report(int status) {
    status |= hits;
    command = hits = 0;
    return write(OWNER_FD, &status, sizeof status) == sizeof status;
}

/* In gVisor a copy of our memory would cost a tenth of the whole start. But we are deaf until the exec, which an
 * earlier command could make block, by leaving a FIFO. Elsewhere we keep ours apart, or a kill for memory could take
 * both. */
static bool start(void) {
    static bool has_started;
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    command = max_processes && !has_started ? vfork() : fork();
    if (command == 0)
        _exit(become_command());
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    has_started = true;
    bool goes_on = command > 0 || report(W_EXITCODE(give_up(), 0));
    for (int *fd = given; fd <= &given[LZ_INIT_START]; *fd++ = 0)
        if (*fd)
            close(*fd);
    return goes_on;
}

static bool hear_owner(void) {
    unsigned char order = 0;
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof *given)];
    struct msghdr message = {.msg_iov = &(struct iovec){&order, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(OWNER_FD, &message, MSG_CMSG_CLOEXEC) != 1)
        return false;
    if (order == LZ_INIT_KILL)
        return kill(-1, SIGKILL) == 0 || errno == ESRCH;
    if (order > LZ_INIT_START || !CMSG_FIRSTHDR(&message))
        return false;
    memcpy(&given[order], CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof *given);
    return order != LZ_INIT_START || start();
}

static bool end_all(int status) {
    if (kill(-1, SIGKILL) < 0 && errno != ESRCH)
        return false;
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    return errno == ECHILD && report(status);
}

static void count_processes(void) {
    struct sysinfo machine;
    if (max_processes && command && sysinfo(&machine) == 0 && machine.procs >= max_processes)
        hits |= LZ_INIT_HIT_PIDS;
}

/* A child can make us its tracer, and then waits for us at each signal. */
static bool reap(int signal_fd) {
    struct signalfd_siginfo signal;
    int status = 0;
    bool heard = read(signal_fd, &signal, sizeof signal) > 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
        if (WIFSTOPPED(status))
            ptrace(PTRACE_DETACH, pid, NULL, (long) (WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)));
        else if (pid == command)
            return end_all(status);
    return heard;
}

/* In gVisor an affinity is only shown, and pins nothing on the host. Commands inherit it. */
static bool show_cpus(long count) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (size_t cpu = 0; cpu < (size_t) count && cpu < CPU_SETSIZE; cpu++)
        CPU_SET(cpu, &cpus);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

/* Whatever fails ends us, and so the sandbox. */
int main(int argc, char **argv) {
    if (argc > 2 && strcmp(argv[1], LZ_INIT_ENGINE) == 0)
        return lz_init_run_engine(argv + 2);
    max_processes = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (argc > 2 && !show_cpus(strtol(argv[2], NULL, 10)))
        return 1;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int signal_fd = sigprocmask(SIG_BLOCK, &children, NULL) < 0 ? -1 : signalfd(-1, &children, SFD_CLOEXEC);
    struct pollfd entries[] = {{OWNER_FD, POLLIN, 0}, {signal_fd, POLLIN, 0}};
    /* A command has our uid, and starts only once we have said that it cannot trace us. */
    if (signal_fd < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 || getpid() != 1 || (argc > 1 && max_processes <= 0)
        || write(OWNER_FD, "", 1) != 1)
        return 1;
    for (bool goes_on = true; goes_on && poll(entries, 2, max_processes && command ? LOOK_MS : -1) >= 0;) {
        count_processes();
        goes_on = entries[0].revents ? hear_owner() : !entries[1].revents || reap(signal_fd);
    }
    return 0;
}
