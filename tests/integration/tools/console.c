/* Usage: console SOCKET
 *
 * The caller's end of --console-socket. Once SOCKET exists it is listening. Takes one pty master, as strictly as
 * containerd does, then joins it to stdin and stdout until the container hangs up. */
#include <err.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int accept_one(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (snprintf(address.sun_path, sizeof address.sun_path, "%s.new", path) >= (int) sizeof address.sun_path)
        errx(1, "'%s' is too long", path);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *) &address, sizeof address) < 0 || listen(listener, 1) < 0
        || rename(address.sun_path, path) < 0)
        err(1, "listen on '%s'", path);
    int connection = accept(listener, NULL, NULL);
    if (connection < 0)
        err(1, "accept");
    return connection;
}

static int receive_master(int connection) {
    char name[PATH_MAX];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(4 * sizeof(int))];
    struct iovec data = {name, sizeof name};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t length = recvmsg(connection, &message, 0);
    if (length <= 0 || length == sizeof name)
        errx(1, "expected a short name, got %zd bytes", length);
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(int)))
        errx(1, "expected exactly one fd");
    int master, index;
    memcpy(&master, CMSG_DATA(header), sizeof master);
    if (ioctl(master, TIOCGPTN, &index) < 0)
        err(1, "the fd is not a pty master");
    return master;
}

static bool copy_some(int from, int to) {
    char buffer[4096];
    ssize_t length = read(from, buffer, sizeof buffer);
    return length > 0 && write(to, buffer, length) == length;
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: console SOCKET");
    int master = receive_master(accept_one(argv[1]));
    struct pollfd fds[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = master, .events = POLLIN}};
    while (poll(fds, 2, -1) > 0) {
        if (fds[0].revents && !copy_some(STDIN_FILENO, master))
            fds[0].fd = -1;
        if (fds[1].revents && !copy_some(master, STDOUT_FILENO))
            return 0;
    }
    err(1, "poll");
}
