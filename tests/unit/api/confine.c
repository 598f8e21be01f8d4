#include "api/server.h"
#include "test.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The arguments make no sense, so a call that the filter lets through fails in another way. */
static const struct {
    long number, arguments[4];
    int expected;
} calls[] = {
    {SYS_read, {-1}, EBADF},
    {SYS_sendto, {-1}, EBADF},
    {SYS_sendto, {-1, 0, 0, MSG_FASTOPEN}, EPERM},
    {SYS_sendmsg, {-1, 0, MSG_FASTOPEN}, EPERM},
    {SYS_openat, {-1}, EPERM},
    {SYS_newfstatat, {-1}, EPERM},
    {SYS_socket, {-1}, EPERM},
    {SYS_socketpair, {AF_UNIX, SOCK_DGRAM}, EPERM},
    {SYS_connect, {-1}, EPERM},
    {SYS_bind, {-1}, EPERM},
    {SYS_execve, {0}, EPERM},
    {SYS_clone3, {0}, EPERM},
    {SYS_tgkill, {0}, EPERM},
    {SYS_ioctl, {-1}, EPERM},
    {SYS_fcntl, {-1, F_SETOWN}, EPERM},
    {SYS_mmap, {0, 0, PROT_EXEC}, EPERM},
};
TEST_EACH(an_api_process_can_only_use_the_fds_that_it_has, calls) {
    const long *arguments = calls[_i].arguments;
    int status = 0;
    pid_t pid = fork();
    if (pid == 0) {
        bool is_confined = lz_api_confine(0, 0, NULL);
        errno = 0;
        if (is_confined)
            syscall(calls[_i].number, arguments[0], arguments[1], arguments[2], arguments[3], 0, 0);
        syscall(SYS_exit_group, errno);
    }
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, W_EXITCODE(calls[_i].expected, 0));
}
