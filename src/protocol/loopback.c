#include "base/fd.h"
#include "protocol/stream.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

/* A server whose backlog is full says nothing. */
enum { PATIENCE_MS = 10000 };

struct LzConnecting {
    uint16_t port;
    LzConnectingHandlers handlers;
    void *data;
    int family, fd;
    guint watch, timer;
};

void lz_socket_send_at_once(int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

void lz_connecting_free(LzConnecting *connecting) {
    g_clear_handle_id(&connecting->watch, g_source_remove);
    g_clear_handle_id(&connecting->timer, g_source_remove);
    lz_fd_clear(&connecting->fd);
    g_free(connecting);
}

static void give_up(void *data) {
    const LzConnecting *connecting = data;
    g_autofree char *why = g_strdup_printf("nothing in the sandbox takes connections on port %u", connecting->port);
    connecting->handlers.on_done(connecting->data, -1, why);
}

static void try_next(LzConnecting *connecting);

/* A server may have answered and reset the connection already. Its answer can still be read. */
static bool was_accepted(int fd) {
    int code = 0;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code}) == 0
        && (!code || code == ECONNRESET || code == EPIPE);
}

static gboolean on_writable(int fd, GIOCondition condition, void *data) {
    LzConnecting *connecting = data;
    connecting->watch = 0;
    if (!was_accepted(fd)) {
        try_next(connecting);
    } else {
        lz_socket_send_at_once(fd);
        connecting->handlers.on_done(connecting->data, g_steal_fd(&connecting->fd), NULL);
    }
    return G_SOURCE_REMOVE;
}

void lz_connecting_catch_up(LzConnecting *connecting) {
    if (!connecting->watch || poll(&(struct pollfd){connecting->fd, .events = POLLOUT}, 1, 0) <= 0)
        return;
    g_source_remove(connecting->watch);
    on_writable(connecting->fd, G_IO_OUT, connecting);
}

/* A server that listens on "localhost" may have taken either address. */
static void try_next(LzConnecting *connecting) {
    struct sockaddr_in four = {AF_INET, htons(connecting->port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {AF_INET6, htons(connecting->port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    while (connecting->family != AF_INET6) {
        lz_fd_clear(&connecting->fd);
        connecting->family = connecting->family ? AF_INET6 : AF_INET;
        int fd = connecting->fd = connecting->handlers.make_socket(connecting->data, connecting->family);
        int result = connecting->family == AF_INET ? connect(fd, (struct sockaddr *) &four, sizeof four)
                                                   : connect(fd, (struct sockaddr *) &six, sizeof six);
        if (result == 0 || errno == EINPROGRESS) {
            connecting->watch = g_unix_fd_add(fd, G_IO_OUT, on_writable, connecting);
            return;
        }
    }
    g_source_remove(connecting->timer);
    connecting->timer = g_timeout_add_once(0, give_up, connecting);
}

LzConnecting *lz_connecting_new(uint16_t port, LzConnectingHandlers handlers, void *data) {
    LzConnecting *connecting = g_new(LzConnecting, 1);
    *connecting = (LzConnecting){port, handlers, data, .fd = -1};
    connecting->timer = g_timeout_add_once(PATIENCE_MS, give_up, connecting);
    try_next(connecting);
    return connecting;
}
