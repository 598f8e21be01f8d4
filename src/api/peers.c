/* We accept connections ourselves, because libsoup puts no limit on their number or their time. */
#include "api/http.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum { MAX_PEERS = 2048, SLOWEST_BYTES_PER_SECOND = 128 << 10 };

void lz_peer_trust(LzPeer *peer) {
    g_queue_remove(&peer->door->strangers, peer);
}

static void free_peer(void *data) {
    LzPeer *peer = data;
    lz_peer_trust(peer);
    lz_peer_relax(peer);
    peer->door->peers--;
    g_object_unref(peer->stream);
    g_object_unref(peer->socket);
    g_free(peer);
}

LzPeer *lz_peer_of(SoupServerMessage *message) {
    GSocketAddress *address = soup_server_message_get_remote_address(message);
    return address ? g_object_get_data(G_OBJECT(address), "peer") : NULL;
}

void lz_peer_refuse(LzPeer *peer, LzFault fault, const char *detail) {
    g_autofree char *body = lz_answer_problem(fault, detail, false);
    g_autofree char *text = g_strdup_printf(
        "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: application/problem+json\r\n"
        "%sContent-Length: %zu\r\n\r\n%s",
        fault, soup_status_get_phrase(fault), fault == LZ_FAULT_BUSY ? "Retry-After: 1\r\n" : "", strlen(body), body);
    if (!peer->is_refused)
        g_pollable_stream_write(g_io_stream_get_output_stream(peer->stream), text, strlen(text), false, NULL, NULL);
    peer->is_refused = true;
    g_socket_shutdown(peer->socket, false, true,
                      NULL); /* One that is still sending would lose the answer in a reset. */
}

static void check_time(void *data) {
    LzPeer *peer = data;
    int64_t left = peer->deadline - g_get_monotonic_time();
    peer->timer = left > 0 ? g_timeout_add_once((guint) (left / 1000 + 1), check_time, peer) : 0;
    if (left <= 0 && peer->is_sending)
        lz_peer_refuse(peer, LZ_FAULT_SLOW, "the request took too long to arrive");
    if (left <= 0 && !g_socket_is_closed(peer->socket))
        shutdown(g_socket_get_fd(peer->socket), SHUT_RDWR);
}

void lz_peer_relax(LzPeer *peer) {
    g_clear_handle_id(&peer->timer, g_source_remove);
}

void lz_peer_allow(LzPeer *peer, size_t size) {
    int64_t earned = peer->is_refused ? 0 : (int64_t) size * G_TIME_SPAN_SECOND / SLOWEST_BYTES_PER_SECOND;
    peer->deadline = MIN(peer->deadline + earned, g_get_monotonic_time() + peer->door->patience);
}

void lz_peer_expect(LzPeer *peer) {
    lz_peer_relax(peer);
    peer->deadline = g_get_monotonic_time() + peer->door->patience;
    check_time(peer);
}

/* The peer hangs on the address, as the one thing of ours that libsoup keeps for just as long as the connection. */
static void hand_over(LzPeer *peer) {
    g_autoptr(GSocketAddress) address = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_object_set_data_full(G_OBJECT(address), "peer", peer, free_peer);
    peer->is_sending = true;
    soup_server_accept_iostream(peer->door->server, peer->stream, address, address, NULL);
}

static void on_handshake(GObject *stream, GAsyncResult *result, void *peer) {
    g_tls_connection_handshake_finish(G_TLS_CONNECTION(stream), result, NULL) ? hand_over(peer) : free_peer(peer);
}

/* With the default database, each connection would read all of the machine's trusted certificates. */
static GIOStream *wrap_in_tls(GSocketConnection *connection, GTlsCertificate *certificate) {
    return g_initable_new(g_tls_backend_get_server_connection_type(g_tls_backend_get_default()), NULL, NULL,
                          "base-io-stream", connection, "certificate", certificate, "database", NULL, NULL);
}

/* Not before the peer speaks, since a handshake holds one of the few threads in glib's pool. */
static gboolean shake_hands(int fd, GIOCondition condition, void *peer) {
    g_tls_connection_handshake_async(G_TLS_CONNECTION(((LzPeer *) peer)->stream), G_PRIORITY_DEFAULT, NULL,
                                     on_handshake, peer);
    return G_SOURCE_REMOVE;
}

/* Or anyone could fill a port with idle connections. */
static bool drop_a_stranger(LzDoor *door) {
    const LzPeer *oldest = g_queue_pop_head(&door->strangers);
    if (oldest && !g_socket_is_closed(oldest->socket))
        shutdown(g_socket_get_fd(oldest->socket), SHUT_RDWR);
    return oldest != NULL;
}

gboolean lz_peer_greet(GSocketService *service, GSocketConnection *connection, GObject *source, LzDoor *door) {
    GSocket *socket = g_socket_connection_get_socket(connection);
    struct ucred credentials = {0};
    GIOStream *stream =
        door->certificate ? wrap_in_tls(connection, door->certificate) : G_IO_STREAM(g_object_ref(connection));
    if (!stream)
        return true;
    LzPeer *peer = g_memdup2(&(LzPeer){g_object_ref(socket), stream, .door = door}, sizeof(LzPeer));
    bool is_known = door->is_remote
        ? g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, true, NULL)
        : getsockopt(g_socket_get_fd(socket), SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials})
            == 0;
    peer->uid = credentials.uid;
    g_socket_set_keepalive(socket, true);
    lz_peer_expect(peer);
    bool has_room = ++door->peers <= MAX_PEERS || drop_a_stranger(door);
    if (door->is_remote)
        g_queue_push_tail(&door->strangers, peer);
    if (!has_room || !is_known) {
        if (!door->certificate)
            lz_peer_refuse(peer, LZ_FAULT_BUSY, "there are too many connections");
        free_peer(peer);
    } else if (door->certificate) {
        g_unix_fd_add(g_socket_get_fd(socket), G_IO_IN, shake_hands, peer);
    } else {
        hand_over(peer);
    }
    return true;
}
