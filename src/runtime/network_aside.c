#include "base/fd.h"
#include "linux/network.h"
#include "runtime/launch.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static bool make_network(int sibling_fd, GError **error) {
    if (!lz_namespaces_unshare(CLONE_NEWNET, error) || !lz_network_raise_loopback(error))
        return false;
    int socket_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int namespace_fd = socket_fd < 0 ? -1 : ioctl(socket_fd, SIOCGSKNS);
    if (namespace_fd < 0)
        return lz_fail(error, errno, "open the network namespace");
    lz_fd_send(sibling_fd, "", 1, namespace_fd); /* If the sibling has ended, it has said why. */
    _exit(0);
}

/* The pair stays open in the process that fails, so that its words come before the sibling's. */
bool lz_child_split_for_network(LzLaunch *launch, GError **error) {
    int ends[2];
    if (!lz_fd_pair(ends, error) || !lz_namespaces_unshare(CLONE_NEWUSER, error) || !lz_child_die_with_runtime(error))
        return false;
    pid_t pid = lz_namespaces_clone(CLONE_NEWPID | CLONE_PARENT, -1);
    if (pid < 0)
        return lz_fail(error, errno, "clone the container's process");
    close(ends[pid == 0]);
    if (pid > 0)
        return make_network(ends[1], error);
    launch->network_fd = ends[0];
    return lz_child_die_with_runtime(error);
}

bool lz_child_enter_network(LzLaunch *launch, GError **error) {
    lz_autofd int namespace_fd = -1;
    if (launch->network_fd < 0)
        return true;
    if (lz_fd_receive(launch->network_fd, &(char){0}, 1, &namespace_fd) != 1)
        return lz_fail(error, 0, "the network namespace was not made");
    lz_fd_clear(&launch->network_fd);
    return setns(namespace_fd, CLONE_NEWNET) == 0 || lz_fail(error, errno, "enter the network namespace");
}
