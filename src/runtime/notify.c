#include "runtime/notify.h"
#include "base/fd.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define DIRECTORY "notify"
#define SOCKET DIRECTORY "/notify.sock"
enum { BARRIER_MS = 30000 };

void lz_notify_configure(const LzContainer *container, LzConfig *config) {
    LzArena *arena = container->arena;
    const char *root = lz_arena_keep(arena, g_canonicalize_filename(container->root, NULL));
    LzMount mount = {
        .destination = "/run/" DIRECTORY,
        .source = lz_arena_printf(arena, "%s/%s/" DIRECTORY, root, container->id),
        .flags = LZ_MOUNT_BIND,
        .attributes.set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC,
    };
    lz_list_append(arena, config->mounts, mount);
    lz_list_append(arena, config->process.env, "NOTIFY_SOCKET=/run/" SOCKET);
}

bool lz_notify_make_directory(const LzContainer *container, GError **error) {
    return (mkdirat(container->dir_fd, DIRECTORY, 0) == 0 && fchmodat(container->dir_fd, DIRECTORY, 0755, 0) == 0)
        || lz_fail(error, errno, "NOTIFY_SOCKET: make its directory");
}

bool lz_notify_listen(const LzContainer *container, int *out_fd, GError **error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (faccessat(container->dir_fd, DIRECTORY, F_OK, 0) < 0)
        return true;
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET, container->dir_fd);
    unlinkat(container->dir_fd, SOCKET, 0); /* Of a start that was killed. */
    lz_autofd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *) &address, sizeof address) < 0
        || fchmodat(container->dir_fd, SOCKET, 0666, 0) < 0)
        return lz_fail(error, errno, "NOTIFY_SOCKET: listen to the container");
    *out_fd = g_steal_fd(&fd);
    return true;
}

/* systemd must have read our message while we still exist. It closes the fd once it has. */
static bool pass_barrier(int host_fd) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    lz_autofd int read_fd = ends[0];
    bool sent = lz_fd_send(host_fd, "BARRIER=1", strlen("BARRIER=1"), ends[1]);
    lz_fd_clear(&ends[1]);
    return sent && poll(&(struct pollfd){read_fd, POLLIN, 0}, 1, BARRIER_MS) >= 0;
}

bool lz_notify_relay(int *fd, const char *host_socket, pid_t main_pid, GError **error) {
    char text[4096] = "";
    if (recv(*fd, text, sizeof text - 1, 0) < 0)
        return errno == EAGAIN || lz_fail(error, errno, "NOTIFY_SOCKET: read from the container");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (!g_strv_contains((const char *const *) lines, "READY=1"))
        return true;
    lz_fd_clear(fd);
    lz_autofd int host_fd = -1;
    g_autofree char *main_line = g_strdup_printf("MAINPID=%d\n", main_pid);
    if (!lz_fd_connect(host_socket, SOCK_DGRAM, &host_fd, error))
        return lz_wrap(error, "NOTIFY_SOCKET");
    if (!lz_fd_write_all(host_fd, "READY=1\n", strlen("READY=1\n"))
        || !lz_fd_write_all(host_fd, main_line, strlen(main_line)))
        return lz_fail(error, errno, "NOTIFY_SOCKET: send to '%s'", host_socket);
    pass_barrier(host_fd); /* A listener that has heard enough may be gone already. */
    return true;
}

bool lz_notify_wait(const LzContainer *container, int *fd, const char *host_socket, GError **error) {
    while (*fd >= 0) {
        struct pollfd entries[] = {{*fd, POLLIN, 0}, {container->pidfd, POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(entries, G_N_ELEMENTS(entries), -1)) < 0)
            return lz_fail(error, errno, "NOTIFY_SOCKET: wait for the container");
        if (!entries[0].revents)
            return true;
        if (!lz_notify_relay(fd, host_socket, container->state.init.pid, error))
            return false;
    }
    return true;
}
