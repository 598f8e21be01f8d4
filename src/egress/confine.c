#include "egress/parts.h"
#include "linux/credentials.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define FOR_BOTH                                                                                                       \
    "brk clock_gettime close epoll_ctl epoll_pwait epoll_wait exit_group futex getsockopt madvise mmap "               \
    "mprotect mremap munmap poll ppoll read recvfrom recvmsg restart_syscall setsockopt write "
#define FOR_RELAY "accept4 shutdown splice wait4"
/* c-ares reads the hosts file for each name, and getifaddrs() talks netlink. */
#define FOR_DIALLER                                                                                                    \
    "bind connect fcntl fstat getpid getrandom getsockname lseek newfstatat sendmsg sendto stat time writev"

bool lz_confine_drop_privileges(uid_t uid, gid_t gid, GError **error) {
    cap_t none = cap_init();
    bool dropped = uid ? lz_credentials_apply(&(LzUser){.uid = uid, .gid = gid}, &(LzCapabilitySets){0}, false, error)
                       : cap_set_proc(none) == 0 || lz_fail(error, errno, "drop the capabilities");
    cap_free(none);
    return dropped && (prctl(PR_SET_DUMPABLE, 0) == 0 || lz_fail(error, errno, "make the process undumpable"));
}

static int allow_if_clear(scmp_filter_ctx filter, int call, unsigned index, uint64_t flags) {
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, SCMP_CMP(index, SCMP_CMP_MASKED_EQ, flags, 0));
}

bool lz_confine_calls(bool is_dialler, GError **error) {
    static const scmp_datum_t families[] = {AF_INET, AF_INET6, AF_NETLINK};
    g_auto(GStrv) names = g_strsplit(is_dialler ? FOR_BOTH FOR_DIALLER : FOR_BOTH FOR_RELAY, " ", -1);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    /* With MSG_FASTOPEN, sendto() connects. */
    int result = !filter ? -ENOMEM
        : is_dialler     ? allow_if_clear(filter, SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC)
                         : allow_if_clear(filter, SCMP_SYS(sendto), 3, MSG_FASTOPEN);
    for (size_t i = 0; is_dialler && i < G_N_ELEMENTS(families) && result == 0;
         i++) /* Not the machine's unix sockets. */
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, families[i], 0));
    for (char **name = names; *name && result == 0; name++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0);
    result = result == 0 ? seccomp_load(filter) : result; /* Which sets no_new_privs too. */
    seccomp_release(filter);
    return result == 0 || lz_fail(error, -result, "load the seccomp filter");
}
