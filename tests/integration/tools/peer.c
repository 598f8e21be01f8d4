/* Usage: peer agent|pidfd|hear SOCKET
 *        peer say SOCKET TEXT...
 *
 * The other end of the runtime's unix sockets. Once SOCKET exists it is listening.
 *   agent  prints each seccomp listener's description, and answers all its calls with EDOM
 *   pidfd  prints the name that comes with one pidfd, and the pid behind it
 *   hear   prints each datagram as a line, as systemd would get them, up to a barrier
 *   say    sends each TEXT as a datagram */
#include <err.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_LISTENERS = 8 };

static struct sockaddr_un address_of(const char *path, const char *suffix) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (snprintf(address.sun_path, sizeof address.sun_path, "%s%s", path, suffix) >= (int) sizeof address.sun_path)
        errx(1, "'%s' is too long", path);
    return address;
}

static int serve(const char *path, int type) {
    struct sockaddr_un address = address_of(path, ".new");
    int fd = socket(AF_UNIX, type, 0);
    umask(0);
    if (fd < 0 || bind(fd, (struct sockaddr *) &address, sizeof address) < 0
        || (type == SOCK_STREAM && listen(fd, 1) < 0) || rename(address.sun_path, path) < 0)
        err(1, "listen on '%s'", path);
    return fd;
}

/* Prints one message, and returns the fd that came with it, or -1. */
static int receive(int socket_fd) {
    char text[8192];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec data = {text, sizeof text};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t length = recvmsg(socket_fd, &message, 0);
    if (length <= 0)
        err(1, "receive");
    printf("%.*s\n", (int) length - (text[length - 1] == '\n'), text);
    int fd = -1;
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header)
        memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return fd;
}

static void answer(int listener) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id, .error = -EDOM});
}

static void be_agent(int server) {
    struct pollfd fds[1 + MAX_LISTENERS] = {{.fd = server, .events = POLLIN}};
    for (nfds_t count = 1; count <= MAX_LISTENERS && poll(fds, count, -1) > 0;) {
        for (nfds_t i = 1; i < count; i++)
            if (fds[i].revents & POLLIN)
                answer(fds[i].fd);
            else if (fds[i].revents)
                fds[i].fd = -1;
        if (fds[0].revents)
            fds[count++] = (struct pollfd){.fd = receive(accept(server, NULL, NULL)), .events = POLLIN};
    }
    errx(1, "cannot serve any more listeners");
}

static void print_pid(int pidfd) {
    char line[256];
    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", pidfd);
    FILE *info = fopen(line, "r");
    if (!info)
        err(1, "open '%s'", line);
    while (fgets(line, sizeof line, info))
        if (strncmp(line, "Pid:\t", strlen("Pid:\t")) == 0)
            fputs(line + strlen("Pid:\t"), stdout);
    fclose(info);
}

static void hear(int fd) {
    while (receive(fd) < 0) {
    }
}

static void say(const char *path, char **texts) {
    struct sockaddr_un address = address_of(path, "");
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    for (; *texts; texts++)
        if (sendto(fd, *texts, strlen(*texts), 0, (struct sockaddr *) &address, sizeof address) < 0)
            err(1, "send to '%s'", path);
}

int main(int argc, char **argv) {
    const char *mode = argc > 2 ? argv[1] : "";
    setlinebuf(stdout);
    if (strcmp(mode, "agent") == 0)
        be_agent(serve(argv[2], SOCK_STREAM));
    else if (strcmp(mode, "pidfd") == 0)
        print_pid(receive(accept(serve(argv[2], SOCK_STREAM), NULL, NULL)));
    else if (strcmp(mode, "hear") == 0)
        hear(serve(argv[2], SOCK_DGRAM));
    else if (strcmp(mode, "say") == 0)
        say(argv[2], argv + 3);
    else
        errx(2, "usage: peer agent|pidfd|hear|say SOCKET [TEXT]...");
    return 0;
}
