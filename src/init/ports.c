/* Connections to a server on the sandbox's loopback. To the supervisor each is like a process, but it needs none. */
#include "base/fd.h"
#include "init/process.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

typedef struct {
    LzInit *init;
    uint32_t channel;
    uint16_t port;
    int family, fd; /* While it connects. */
    guint watch;
    LzTunnel *tunnel;
} Port;

static void finish(Port *port, const char *failure) {
    LzConnection *supervisor = port->init->supervisor;
    lz_connection_send(supervisor, LZ_EXITED, port->channel,
                       &(LzExit){W_EXITCODE(failure != NULL, 0), .error = failure});
    if (port->tunnel)
        lz_tunnel_flush(port->tunnel);
    g_clear_pointer(&port->tunnel, lz_tunnel_free);
    g_clear_handle_id(&port->watch, g_source_remove);
    lz_fd_clear(&port->fd);
    lz_connection_send(supervisor, LZ_DONE, port->channel, &(LzDone){0});
    g_hash_table_remove(port->init->ports, GUINT_TO_POINTER(port->channel));
    g_free(port);
}

static void on_end(void *port) {
    finish(port, NULL);
}

/* No fd can leave a guest. */
static void start(Port *port) {
    LzSender sender = {port->init->supervisor, port->channel, .credit = LZ_WINDOW};
    if (!port->init->is_guest) {
        lz_connection_send_fds(sender.connection, LZ_STARTED, port->channel, &(LzText){0}, &port->fd, 1);
        return finish(port, NULL);
    }
    port->tunnel = lz_tunnel_new(g_steal_fd(&port->fd), sender, LZ_STDOUT, on_end, port);
    if (port->tunnel)
        lz_connection_send(sender.connection, LZ_STARTED, port->channel, &(LzText){0});
    else
        finish(port, "the sandbox has too many connections");
}

static void try_family(Port *port, int family);

/* A server that listens on "localhost" may have taken either address. */
static void try_next(Port *port) {
    lz_fd_clear(&port->fd);
    if (port->family == AF_INET)
        return try_family(port, AF_INET6);
    g_autofree char *text = g_strdup_printf("nothing in the sandbox takes connections on port %u", port->port);
    finish(port, text);
}

static gboolean on_connected(int fd, GIOCondition condition, void *data) {
    Port *port = data;
    int code = 0;
    port->watch = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code}) < 0 || code) {
        try_next(port);
        return G_SOURCE_REMOVE;
    }
    lz_socket_send_at_once(fd);
    start(port);
    return G_SOURCE_REMOVE;
}

static void try_family(Port *port, int family) {
    struct sockaddr_in four = {AF_INET, htons(port->port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {AF_INET6, htons(port->port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    port->family = family;
    port->fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int result = family == AF_INET ? connect(port->fd, (struct sockaddr *) &four, sizeof four)
                                   : connect(port->fd, (struct sockaddr *) &six, sizeof six);
    if (result == 0 || errno == EINPROGRESS)
        port->watch = g_unix_fd_add(port->fd, G_IO_OUT, on_connected, port);
    else
        try_next(port);
}

/* The supervisor sends no bytes before STARTED. */
bool lz_init_serve_port(LzInit *init, const LzFrame *frame) {
    Port *port = g_hash_table_lookup(init->ports, GUINT_TO_POINTER(frame->channel));
    if (!port && (frame->type != LZ_START || frame->message.start.operation != LZ_OP_CONNECT))
        return false;
    if (!port) {
        port = g_new(Port, 1);
        *port = (Port){init, frame->channel, (uint16_t) frame->message.start.port, .fd = -1};
        g_hash_table_insert(init->ports, GUINT_TO_POINTER(frame->channel), port);
        try_family(port, AF_INET);
    } else if (frame->type == LZ_CANCEL) {
        finish(port, NULL);
    } else if (port->tunnel) {
        lz_tunnel_take(port->tunnel, frame);
    }
    return true;
}
