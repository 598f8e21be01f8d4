#include "egress/parts.h"
#include "linux/credentials.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define FOR_BOTH                                                                                                       \
    "brk clock_gettime close epoll_ctl epoll_pwait epoll_wait exit_group futex madvise mmap "                          \
    "mprotect mremap munmap poll ppoll read recvfrom recvmsg restart_syscall write "
#define FOR_RELAY "accept4 shutdown splice wait4"
/* c-ares reads the hosts file for each name, and getifaddrs() talks netlink. */
#define FOR_DIALLER                                                                                                    \
    "bind connect fcntl fstat getpid getrandom getsockname getsockopt lseek newfstatat sendmsg sendto "                \
    "setsockopt stat time writev"

bool lz_confine_drop_privileges(uid_t uid, gid_t gid, GError **error) {
    cap_t none = cap_init();
    bool dropped = uid ? lz_credentials_apply(&(LzUser){.uid = uid, .gid = gid}, &(LzCapabilitySets){0}, false, error)
                       : cap_set_proc(none) == 0 || lz_fail(error, errno, "drop the capabilities");
    cap_free(none);
    return dropped && (prctl(PR_SET_DUMPABLE, 0) == 0 || lz_fail(error, errno, "make the process undumpable"));
}

/* A call that is allowed only if these bits of one argument have this value. */
typedef struct {
    const char *name;
    unsigned index;
    uint64_t mask, value;
} Condition;

static const Condition relay_conditions[] = {
    {"sendto", 3, MSG_FASTOPEN, 0}, /* With that, it connects. */
    /* Its uid owns the sandbox's network namespace, so the kernel would let it load firewall rules as an option. */
    {"setsockopt", 1, UINT32_MAX, SOL_SOCKET},
    {"setsockopt", 1, UINT32_MAX, IPPROTO_TCP},
    {"getsockopt", 1, UINT32_MAX, SOL_SOCKET},
    {"getsockopt", 2, UINT32_MAX, LZ_ORIGINAL_DESTINATION},
    {0},
};

static const Condition dialler_conditions[] = {
    {"openat", 2, O_ACCMODE | O_CREAT | O_TRUNC, 0},
    /* Not the machine's unix sockets. */
    {"socket", 0, UINT32_MAX, AF_INET},
    {"socket", 0, UINT32_MAX, AF_INET6},
    {"socket", 0, UINT32_MAX, AF_NETLINK},
    {0},
};

bool lz_confine_calls(bool is_dialler, GError **error) {
    g_auto(GStrv) names = g_strsplit(is_dialler ? FOR_BOTH FOR_DIALLER : FOR_BOTH FOR_RELAY, " ", -1);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? 0 : -ENOMEM;
    for (const Condition *row = is_dialler ? dialler_conditions : relay_conditions; row->name && result == 0; row++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(row->name), 1,
                                  SCMP_CMP(row->index, SCMP_CMP_MASKED_EQ, row->mask, row->value));
    for (char **name = names; *name && result == 0; name++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0);
    result = result == 0 ? seccomp_load(filter) : result; /* Which sets no_new_privs too. */
    seccomp_release(filter);
    return result == 0 || lz_fail(error, -result, "load the seccomp filter");
}
