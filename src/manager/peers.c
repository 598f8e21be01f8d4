/* We accept connections ourselves, because libsoup puts no limit on their number or their time. */
#include "base/file.h"
#include "base/text.h"
#include "manager/http.h"

#include <gio/gunixsocketaddress.h>
#include <grp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_PEERS = 2048, SLOWEST_BYTES_PER_SECOND = 128 << 10 };

static SoupServer *server;
static int64_t patience;
static unsigned counts[2]; /* Apart, so that strangers on the network cannot shut out the machine's own users. */

static void free_peer(void *data) {
    LzPeer *peer = data;
    lz_peer_relax(peer);
    counts[peer->is_remote]--;
    g_object_unref(peer->stream);
    g_object_unref(peer->socket);
    g_free(peer);
}

LzPeer *lz_peer_of(SoupServerMessage *message) {
    GSocketAddress *address = soup_server_message_get_remote_address(message);
    return address ? g_object_get_data(G_OBJECT(address), "peer") : NULL;
}

void lz_peer_refuse(LzPeer *peer, LzFault fault, const char *detail) {
    g_autofree char *body = lz_answer_problem(fault, detail);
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
    peer->deadline = MIN(peer->deadline + earned, g_get_monotonic_time() + patience);
}

void lz_peer_expect(LzPeer *peer) {
    lz_peer_relax(peer);
    peer->deadline = g_get_monotonic_time() + patience;
    check_time(peer);
}

/* The peer hangs on the address, as the one thing of ours that libsoup keeps for just as long as the connection. */
static void hand_over(LzPeer *peer) {
    g_autoptr(GSocketAddress) address = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_object_set_data_full(G_OBJECT(address), "peer", peer, free_peer);
    peer->is_sending = true;
    soup_server_accept_iostream(server, peer->stream, address, address, NULL);
}

static void on_handshake(GObject *stream, GAsyncResult *result, void *peer) {
    g_tls_connection_handshake_finish(G_TLS_CONNECTION(stream), result, NULL) ? hand_over(peer) : free_peer(peer);
}

static gboolean on_connection(GSocketService *service, GSocketConnection *connection, GObject *certificate,
                              void *data) {
    GSocket *socket = g_socket_connection_get_socket(connection);
    struct ucred credentials = {0};
    GIOStream *stream = certificate
        ? g_tls_server_connection_new(G_IO_STREAM(connection), G_TLS_CERTIFICATE(certificate), NULL)
        : G_IO_STREAM(g_object_ref(connection));
    if (!stream)
        return true;
    LzPeer *peer = g_memdup2(&(LzPeer){g_object_ref(socket), stream, .is_remote = certificate}, sizeof(LzPeer));
    bool is_known = certificate
        ? g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, true, NULL)
        : getsockopt(g_socket_get_fd(socket), SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials})
            == 0;
    peer->uid = credentials.uid;
    g_socket_set_keepalive(socket, true);
    lz_peer_expect(peer);
    if (++counts[peer->is_remote] > MAX_PEERS || !is_known) {
        if (!certificate)
            lz_peer_refuse(peer, LZ_FAULT_BUSY, "there are too many connections");
        free_peer(peer);
    } else if (certificate) {
        g_tls_connection_handshake_async(G_TLS_CONNECTION(stream), G_PRIORITY_DEFAULT, NULL, on_handshake, peer);
    } else {
        hand_over(peer);
    }
    return true;
}

static bool listen_at(GSocketListener *listener, GSocketAddress *address, GTlsCertificate *certificate,
                      GError **error) {
    return g_socket_listener_add_address(listener, address, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_DEFAULT,
                                         G_OBJECT(certificate), NULL, error);
}

static bool listen_here(GSocketListener *listener, const char *path, const char *group_name, GError **error) {
    g_autoptr(GSocketAddress) address = g_unix_socket_address_new(path);
    const struct group *group = group_name ? getgrnam(group_name) : NULL;
    lz_autofd int other_fd = -1;
    struct stat st;
    if (group_name && !group)
        return lz_fail(error, 0, "there is no group '%s'", group_name);
    if (lz_fd_connect(path, SOCK_STREAM, &other_fd, NULL))
        return lz_fail(error, 0, "another program is listening there");
    if (lstat(path, &st) == 0 && S_ISSOCK(st.st_mode))
        unlink(path);
    mode_t before = umask(0177);
    bool listens = listen_at(listener, address, NULL, error);
    umask(before);
    return listens
        && (!group || (chown(path, (uid_t) -1, group->gr_gid) == 0 && chmod(path, 0660) == 0)
            || lz_fail(error, errno, "give it to '%s'", group_name));
}

static bool listen_abroad(GSocketListener *listener, const LzSettings *settings, GError **error) {
    const char *colon = strrchr(settings->listen, ':');
    g_autofree char *host = g_strndup(settings->listen, colon ? (size_t) (colon - settings->listen) : 0);
    uint64_t port = 0;
    g_strstrip(g_strdelimit(host, "[]", ' '));
    g_autoptr(GSocketAddress) address = colon && lz_text_unsigned(colon + 1, UINT16_MAX, &port) && port
        ? g_inet_socket_address_new_from_string(!*host                               ? "0.0.0.0"
                                                    : g_str_equal(host, "localhost") ? "127.0.0.1"
                                                                                     : host,
                                                (guint) port)
        : NULL;
    if (!address)
        return lz_fail(error, 0, "expected ADDRESS:PORT, such as 0.0.0.0:8443 or [::1]:8443");
    g_autoptr(GTlsCertificate) certificate =
        g_tls_certificate_new_from_files(settings->certificate, settings->key, error);
    return certificate && listen_at(listener, address, certificate, error);
}

bool lz_peers_listen(const LzSettings *settings, SoupServer *given, GError **error) {
    static GSocketListener *listener;
    server = given;
    patience = settings->patience;
    listener = G_SOCKET_LISTENER(g_socket_service_new());
    g_socket_listener_set_backlog(listener, SOMAXCONN);
    g_signal_connect(listener, "incoming", G_CALLBACK(on_connection), NULL);
    return (!settings->listen || listen_abroad(listener, settings, error)
            || lz_wrap(error, "--listen '%s'", settings->listen))
        && (listen_here(listener, settings->socket, settings->group, error)
            || lz_wrap(error, "--socket '%s'", settings->socket));
}
