#include "sandbox/network.h"
#include "base/file.h"
#include "egress/proxy.h"
#include "linux/self.h"
#include "runtime/runtime.h"
#include "warden/warden.h"

#include <string.h>
#include <sys/socket.h>

static bool await_ready(int fd, GError **error) {
    g_autofree char *said = lz_file_read_fd(fd, "its output", NULL, error);
    return said
        && (g_str_equal(said, LZ_PROXY_READY)
            || lz_fail(error, 0, "%.*s", (int) (*said ? strcspn(said, "\n") : 64),
                       *said ? said : "it ended before it was ready"));
}

static bool start(LzContainer *container, const LzPolicy *policy, const LzLease *lease, pid_t *out_pid,
                  GError **error) {
    LzArena *arena = container->arena;
    int reports[2], output[2];
    g_autofree char *text = lz_policy_format(policy);
    g_autofree char *program = lz_self_sibling("lazaret-proxy", error);
    lz_autofd int policy_fd = lz_fd_from_text(text);
    if (!program)
        return false;
    if (policy_fd < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, reports) < 0
        || pipe2(output, O_CLOEXEC) < 0)
        return lz_fail(error, errno, "make its files");
    lz_autofd int said_fd = output[0];
    /* An ordinary user can take the leased ids only in the sandbox's user namespace. */
    LzStrings argv = LZ_STRINGS(program, lz_arena_printf(arena, "%u", geteuid() == 0 ? lease->uid : LZ_SANDBOX_ID),
                                lz_arena_printf(arena, "%u", geteuid() == 0 ? lease->gid : LZ_SANDBOX_ID));
    const int fds[LZ_PROXY_FDS] = {policy_fd, output[1],
                                   output[1], [LZ_PROXY_WARDEN_FD] = reports[1], [LZ_PROXY_INIT_FD] = container->pidfd};
    bool started = lz_runtime_assist(container, argv, fds, LZ_PROXY_FDS, out_pid, error)
        && lz_warden_hear_proxy(container, reports[0], error);
    close(reports[0]);
    close(reports[1]);
    close(output[1]);
    return started && await_ready(said_fd, error);
}

bool lz_network_start_proxy(LzContainer *container, const LzPolicy *policy, const LzLease *lease, pid_t *out_pid,
                            GError **error) {
    return !policy->egress.allow.count || start(container, policy, lease, out_pid, error)
        || lz_wrap(error, "egress: start lazaret-proxy");
}
