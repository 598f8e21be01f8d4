/* The one workload of every tier's contract, for Linux and for WASI. Its first argument says what to do. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PORT = 7000 };

#ifdef __wasi__
/* WASI has no sockets of its own. These are Wasmer's. */
#define WASIX(name) __attribute__((import_module("wasix_32v1"), import_name(#name)))
WASIX(resolve) int resolve(const char *host, size_t size, int port, void *addresses, int room, int *count);
WASIX(sock_open) int sock_open(int family, int type, int protocol, int *fd);
WASIX(sock_connect) int sock_connect(int fd, const void *address);
WASIX(sock_bind) int sock_bind(int fd, const void *address);
WASIX(sock_listen) int sock_listen(int fd, int backlog);
WASIX(sock_accept_v2) int sock_accept_v2(int fd, int flags, int *peer, void *address);

static int dial(const char *host) {
    uint8_t found[18] = {0}, address[20] = {1, 0, 80};
    int count = 0, fd = -1;
    if (resolve(host, strlen(host), 80, found, 1, &count) || sock_open(1, 1, 6, &fd))
        return -1;
    memcpy(address + 4, found + 2, 4);
    return sock_connect(fd, address) ? -1 : fd;
}

static int take_connection(void) {
    uint8_t address[20] = {1, 0, PORT & 0xff, PORT >> 8, 127, 0, 0, 1};
    int fd = -1, peer = -1;
    return sock_open(1, 1, 6, &fd) || sock_bind(fd, address) || sock_listen(fd, 1)
            || sock_accept_v2(fd, 0, &peer, address)
        ? -1
        : peer;
}
#else
#include <arpa/inet.h>
#include <resolv.h>

/* A static program cannot have getaddrinfo(). The answer ends with the address. */
static int dial(const char *host) {
    uint8_t answer[512];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(80)};
    int size = res_query(host, C_IN, T_A, answer, sizeof answer), fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (size < 4)
        return -1;
    memcpy(&address.sin_addr, answer + size - 4, 4);
    return connect(fd, (struct sockaddr *) &address, sizeof address) < 0 ? -1 : fd;
}

static int take_connection(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return bind(fd, (struct sockaddr *) &address, sizeof address) < 0 || listen(fd, 1) < 0
        ? -1
        : accept4(fd, NULL, NULL, SOCK_CLOEXEC);
}
#endif

static int pour(int from, int to) {
    static char data[64 << 10];
    ssize_t size = 0;
    while ((size = read(from, data, sizeof data)) > 0)
        for (ssize_t sent = 0, part = 0; sent < size; sent += part)
            if ((part = write(to, data + sent, (size_t) (size - sent))) < 0)
                return 1;
    return size < 0;
}

static int echo(char **args) {
    dprintf(STDERR_FILENO, "%s|%s|%s\n", args[0], args[1], getenv("GREETING"));
    return pour(STDIN_FILENO, STDOUT_FILENO);
}

static int leave(char **args) {
    return (int) strtol(*args, NULL, 10);
}

static int copy(char **args) {
    int from = open(args[0], O_RDONLY | O_CLOEXEC), to = open(args[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    return from < 0 || to < 0 || pour(from, to);
}

static int spin(char **args) {
    (void) args;
    dprintf(STDOUT_FILENO, "ready\n");
    for (volatile unsigned turns = 0;; turns++)
        continue;
    return 0;
}

/* So many MiB. */
static int hog(char **args) {
    static char *volatile piece;
    for (long left = strtol(*args, NULL, 10); left > 0; left--) {
        if (!(piece = malloc(1 << 20)))
            return 1;
        memset(piece, (int) left, 1 << 20);
    }
    return 0;
}

static int get(char **args) {
    int fd = dial(*args);
    return fd < 0 || dprintf(fd, "GET / HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", *args) < 0
        || pour(fd, STDOUT_FILENO);
}

static int greet(char **args) {
    int fd = take_connection();
    return fd < 0 || dprintf(fd, "%s\n", *args) < 0;
}

/* Wasmer 7.0 panics at this, for a file in its memory. */
static int overgrow(char **args) {
    int fd = open(*args, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    return fd < 0 ? 1 : posix_fallocate(fd, INT64_MAX, INT64_MAX) ? 2 : 3;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        int (*act)(char **args);
    } verbs[] = {{"echo", echo}, {"exit", leave}, {"copy", copy},         {"spin", spin},
                 {"hog", hog},   {"get", get},    {"overgrow", overgrow}, {"greet", greet}};
    for (size_t i = 0; argc > 1 && i < sizeof verbs / sizeof *verbs; i++)
        if (strcmp(verbs[i].name, argv[1]) == 0)
            return verbs[i].act(argv + 2);
    return 2;
}
