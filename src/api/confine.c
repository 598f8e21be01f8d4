/* What an API process gives up before it reads a byte from anyone. It can then use only the fds that it has or is
 * given: no call that is left takes a path or a pid, or makes a connection. */
#include "linux/confine.h"
#include "api/server.h"
#include "base/fd.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

static const char calls[] =
    "accept4 brk clock_gettime close epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 "
    "exit_group futex getpid getrandom getsockname getsockopt gettimeofday madvise mremap "
    "munmap pipe2 poll ppoll read recvfrom recvmsg restart_syscall shutdown sigaltstack splice write writev";

static const LzCallCondition conditions[] = {
    {"mmap", 2, PROT_EXEC, 0},
    {"mprotect", 2, PROT_EXEC, 0},
    /* With that flag, these connect. */
    {"sendto", 3, MSG_FASTOPEN, 0},
    {"sendmsg", 2, MSG_FASTOPEN, 0},
    /* For an upgrade under TLS. One for datagrams could send to any address. */
    {"socketpair", 1, 0xf, SOCK_STREAM},
    {"setsockopt", 2, UINT32_MAX, TCP_NODELAY},
    {"setsockopt", 2, UINT32_MAX, TCP_CORK},
    {"setsockopt", 2, UINT32_MAX, SO_SNDBUF},
    /* Not F_SETOWN, by which it could signal another process. */
    {"fcntl", 1, UINT32_MAX, F_DUPFD_CLOEXEC},
    {"fcntl", 1, UINT32_MAX, F_GETFD},
    {"fcntl", 1, UINT32_MAX, F_SETFD},
    {"fcntl", 1, UINT32_MAX, F_GETFL},
    {"fcntl", 1, UINT32_MAX, F_SETFL},
    {"fcntl", 1, UINT32_MAX, F_SETPIPE_SZ},
    {0},
};

/* A change of ids clears it, so it comes after that. */
static bool die_with_daemon(GError **error) {
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 || lz_fail(error, errno, "tie the process to the daemon");
}

bool lz_api_confine(uid_t uid, gid_t gid, GError **error) {
    /* clang-format off */
    return (!uid || lz_confine_drop_files(error))
        && lz_confine_drop_privileges(uid, gid, error)
        && die_with_daemon(error)
        && lz_confine_calls(calls, conditions, error);
    /* clang-format on */
}
