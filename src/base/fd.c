#include "base/fd.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

void lz_fd_clear(int *fd) {
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

bool lz_fd_close_others(int first, const int *keep, size_t count, GError **error) {
    for (;;) {
        int next = INT_MAX;
        for (size_t i = 0; i < count; i++)
            if (keep[i] >= first)
                next = MIN(next, keep[i]);
        if (next > first && close_range((unsigned) first, (unsigned) next - 1, 0) < 0)
            return lz_fail(error, errno, "close inherited file descriptors");
        if (next == INT_MAX)
            return true;
        first = next + 1;
    }
}

bool lz_fd_write_all(int fd, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *) data + done, size - done));
        /* Whoever shares our stdout may have made it non-blocking. */
        if (count < 0 && (errno != EAGAIN || poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1) < 0))
            return false;
        done += (size_t) MAX(count, 0);
    }
    return true;
}

bool lz_fd_send(int socket_fd, const void *data, size_t size, int fd) {
    if (fd < 0)
        return lz_fd_write_all(socket_fd, data, size);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec part = {(void *) data, size};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket_fd, &message, MSG_NOSIGNAL));
    return sent >= 0 && lz_fd_write_all(socket_fd, (const char *) data + sent, size - (size_t) sent);
}

ssize_t lz_fd_receive(int socket_fd, void *data, size_t size, int *out_fd) {
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof *out_fd)];
    struct iovec part = {data, size};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC));
    struct cmsghdr *header = count < 0 ? NULL : CMSG_FIRSTHDR(&message);
    *out_fd = -1;
    if (header && header->cmsg_type == SCM_RIGHTS)
        memcpy(out_fd, CMSG_DATA(header), sizeof *out_fd);
    return count;
}

int lz_fd_from_text(const char *text) {
    lz_autofd int fd = memfd_create("lazaret", MFD_CLOEXEC);
    if (fd < 0 || !lz_fd_write_all(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return g_steal_fd(&fd);
}

static bool connect_to(int socket_fd, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    lz_autofd int path_fd = -1;
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        path_fd = open(path, O_PATH | O_CLOEXEC);
        if (path_fd < 0)
            return false;
        g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", path_fd);
    }
    socklen_t size = (socklen_t) SUN_LEN(&address);
    if (address.sun_path[0] == '@') /* The usual spelling of an abstract address. */
        address.sun_path[0] = '\0';
    return connect(socket_fd, (struct sockaddr *) &address, size) == 0;
}

bool lz_fd_connect(const char *path, int type, int *out_fd, GError **error) {
    lz_autofd int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || !connect_to(fd, path))
        return lz_fail(error, errno, "connect to '%s'", path);
    *out_fd = g_steal_fd(&fd);
    return true;
}

bool lz_fd_deliver(const char *path, const char *text, int fd, GError **error) {
    lz_autofd int socket_fd = -1;
    return lz_fd_connect(path, SOCK_STREAM, &socket_fd, error)
        && (lz_fd_send(socket_fd, text, strlen(text), fd) || lz_fail(error, errno, "send to '%s'", path));
}

bool lz_fd_raise_limit(struct rlimit *out_before, GError **error) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0
        || setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) < 0)
        return lz_fail(error, errno, "raise the limit on open files");
    if (out_before)
        *out_before = files;
    return true;
}

bool lz_fd_pair(int ends[2], GError **error) {
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0
        || lz_fail(error, errno, "make a socket pair");
}

bool lz_fd_listen(int dir_fd, const char *name, int *out_fd, GError **error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", dir_fd, name);
    *out_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (*out_fd >= 0 && bind(*out_fd, (struct sockaddr *) &address, sizeof address) == 0
            && listen(*out_fd, SOMAXCONN) == 0)
        || lz_fail(error, errno, "listen on '%s'", name);
}

bool lz_fd_stream_pair(int *out_ours, int *out_theirs, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lz_fail(error, errno, "make a socket pair");
    *out_ours = ends[0];
    *out_theirs = ends[1];
    return true;
}

static void clear_item(void *fd) {
    lz_fd_clear(fd);
}

GArray *lz_fd_array_new(void) {
    GArray *fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(fds, clear_item);
    return fds;
}
