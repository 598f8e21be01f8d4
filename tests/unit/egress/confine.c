#include "egress/parts.h"
#include "test.h"

#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { REPLACE_IPTABLES = 64 };

/* There is no socket, so a call that the filter lets through fails with EBADF. */
static const struct {
    int level, option, expected;
} options[] = {
    {SOL_SOCKET, SO_LINGER, EBADF},
    {IPPROTO_TCP, TCP_NODELAY, EBADF},
    {IPPROTO_IP, REPLACE_IPTABLES, EPERM},
    {IPPROTO_IPV6, REPLACE_IPTABLES, EPERM},
};
TEST_EACH(relay_cannot_reach_the_firewall_through_a_socket_option, options) {
    int status = 0;
    pid_t pid = fork();
    if (pid == 0) {
        errno = 0;
        if (lz_proxy_confine_calls(false, NULL))
            setsockopt(-1, options[_i].level, options[_i].option, NULL, 0);
        syscall(SYS_exit_group, errno); /* Before _exit(), ASan makes a call that the filter denies. */
    }
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, W_EXITCODE(options[_i].expected, 0));
}
