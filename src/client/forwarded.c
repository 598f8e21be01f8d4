#include "client/ports.h"

enum { CHANNEL = 1 };

typedef struct {
    LzConnection *connection;
    LzTunnel *tunnel;
} Link;

static void on_end(void *data) {
    Link *link = data;
    g_clear_pointer(&link->tunnel, lz_tunnel_free);
    lz_connection_free(link->connection);
    g_free(link);
}

static bool on_frame(void *link, LzFrame *frame, GError **error) {
    lz_tunnel_take(((Link *) link)->tunnel, frame);
    return true;
}

static void on_close(void *link, const GError *error) {
    lz_tunnel_finish(((Link *) link)->tunnel);
}

void lz_forwarded_start(int fd, int upgraded_fd) {
    Link *link = g_new(Link, 1);
    link->connection = lz_connection_new(upgraded_fd, &(LzConnectionHandlers){on_frame, .on_close = on_close}, link);
    link->tunnel =
        lz_tunnel_new(fd, (LzSender){link->connection, CHANNEL, LZ_WINDOW, .may_splice = true}, LZ_INPUT, on_end, link);
    if (!link->tunnel)
        on_end(link);
}
