#include "client/ports.h"
#include "base/fd.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <glib-unix.h>
#include <signal.h>
#include <string.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} Address;

/* Takes the last part off text. */
static bool take_number(char *text, uint64_t *out) {
    char *colon = strrchr(text, ':');
    bool is_number = lz_text_unsigned(colon ? colon + 1 : text, UINT16_MAX, out);
    *(colon ? colon : text) = '\0';
    return is_number;
}

static bool parse_address(const char *host, uint16_t port, Address *out) {
    g_autofree char *inner = *host == '[' && g_str_has_suffix(host, "]") ? g_strndup(host + 1, strlen(host) - 2) : NULL;
    if (inner) {
        out->six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        return inet_pton(AF_INET6, inner, &out->six.sin6_addr) == 1;
    }
    out->four = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    return inet_pton(AF_INET, host, &out->four.sin_addr) == 1;
}

bool lz_port_listen(LzArena *arena, const char *text, LzPort *out, GError **error) {
    g_autofree char *rest = g_strdup(text);
    uint64_t inner = 0, outer = 0;
    Address address = {0};
    bool is_sound =
        take_number(rest, &inner) && inner && (strchr(text, ':') ? take_number(rest, &outer) : (outer = inner));
    const char *host = !*rest || g_str_equal(rest, "localhost") ? "127.0.0.1" : rest;
    if (!is_sound || !parse_address(host, (uint16_t) outer, &address))
        return lz_fail(error, 0, "expected [ADDRESS:]PORT:PORT, such as 8080:80 or 0.0.0.0:8080:80, not '%s'", text);
    lz_autofd int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0
        || bind(fd, &address.any, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0
        || getsockname(fd, &address.any, &(socklen_t){sizeof address}) < 0)
        return lz_fail(error, errno, "listen on %s:%u", host, (unsigned) outer);
    outer = ntohs(address.any.sa_family == AF_INET ? address.four.sin_port : address.six.sin6_port);
    *out = (LzPort){g_steal_fd(&fd), (unsigned) inner, lz_arena_printf(arena, "%s:%u", host, (unsigned) outer)};
    return true;
}

typedef struct {
    const LzPort *port;
    void (*on_connection)(const LzPort *port, int fd, void *data);
    void *data;
} Acceptor;

static gboolean on_readable(int listener, GIOCondition condition, void *data) {
    const Acceptor *acceptor = data;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0) {
        lz_socket_send_at_once(fd);
        acceptor->on_connection(acceptor->port, fd, acceptor->data);
    }
    return G_SOURCE_CONTINUE;
}

guint lz_port_accept(const LzPort *port, void (*on_connection)(const LzPort *port, int fd, void *data), void *data) {
    lz_fd_raise_limit(NULL, NULL);
    (void) signal(SIGPIPE, SIG_IGN);
    return g_unix_fd_add_full(G_PRIORITY_DEFAULT, port->fd, G_IO_IN, on_readable,
                              g_memdup2(&(Acceptor){port, on_connection, data}, sizeof(Acceptor)), g_free);
}
