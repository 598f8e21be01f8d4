/* The sockets and ports on which the manager listens. */
#include "base/fd.h"
#include "base/text.h"
#include "api/http.h"

#include <gio/gunixsocketaddress.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

static bool listen_at(LzDoor *door, GSocketAddress *address, GError **error) {
    door->listener = G_SOCKET_LISTENER(g_socket_service_new());
    g_socket_listener_set_backlog(door->listener, SOMAXCONN);
    g_signal_connect(door->listener, "incoming", G_CALLBACK(lz_peer_greet), door);
    return g_socket_listener_add_address(door->listener, address, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_DEFAULT, NULL,
                                         NULL, error);
}

static bool listen_here(LzDoor *door, const char *path, const char *group_name, GError **error) {
    g_autoptr(GSocketAddress) address = g_unix_socket_address_new(path);
    const struct group *group = group_name ? getgrnam(group_name) : NULL;
    lz_autofd int other_fd = -1;
    struct stat st;
    if (group_name && !group)
        return lz_fail(error, 0, "there is no group '%s' to give it to", group_name);
    if (strlen(path) >= sizeof(((struct sockaddr_un *) NULL)->sun_path))
        return lz_fail(error, ENAMETOOLONG, "listen there");
    if (lz_fd_connect(path, SOCK_STREAM, &other_fd, NULL))
        return lz_fail(error, 0, "another program is listening there");
    if (lstat(path, &st) == 0 && S_ISSOCK(st.st_mode))
        unlink(path);
    mode_t before = umask(0177);
    door->path = listen_at(door, address, error) ? path : NULL;
    umask(before);
    return door->path
        && (!group || (chown(path, (uid_t) -1, group->gr_gid) == 0 && chmod(path, 0660) == 0)
            || lz_fail(error, errno, "give it to '%s'", group_name));
}

static GSocketAddress *parse_address(const char *text) {
    const char *colon = strrchr(text, ':');
    g_autofree char *host = g_strndup(text, colon ? (size_t) (colon - text) : 0);
    uint64_t port = 0;
    g_strstrip(g_strdelimit(host, "[]", ' '));
    if (!colon || !lz_text_unsigned(colon + 1, UINT16_MAX, &port) || !port)
        return NULL;
    return g_inet_socket_address_new_from_string(!*host                               ? "0.0.0.0"
                                                     : g_str_equal(host, "localhost") ? "127.0.0.1"
                                                                                      : host,
                                                 (guint) port);
}

/* Only the admin side can be without a certificate, for a browser on the machine or at the end of a tunnel. */
static bool listen_abroad(LzDoor *door, const char *text, const LzManagerOptions *settings, GError **error) {
    g_autoptr(GSocketAddress) address = parse_address(text);
    if (!address)
        return lz_fail(error, 0, "expected ADDRESS:PORT, such as 0.0.0.0:8443 or [::1]:8443");
    if (!settings->certificate)
        return (g_inet_address_get_is_loopback(g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(address)))
                || lz_fail(error, 0, "beyond loopback it needs --tls-cert and --tls-key"))
            && listen_at(door, address, error);
    door->certificate = g_tls_certificate_new_from_files(settings->certificate, settings->key, error);
    return door->certificate && listen_at(door, address, error);
}

/* By whether each is the admins', and then by whether it is a port. */
static LzDoor doors[2][2];

static bool open_side(bool is_admin, const LzManagerOptions *settings, SoupServer *server, GError **error) {
    const LzSide *side = is_admin ? &settings->admins : &settings->callers;
    const char *flag = is_admin ? "--admin-" : "--";
    LzDoor *local = &doors[is_admin][false], *remote = &doors[is_admin][true];
    *local = *remote = (LzDoor){server, settings->patience, .is_admin = is_admin};
    remote->is_remote = true;
    return lz_tokens_load(is_admin, side->tokens, error)
        && (!side->listen || listen_abroad(remote, side->listen, settings, error)
            || lz_wrap(error, "%slisten '%s'", flag, side->listen))
        && (listen_here(local, side->socket, side->group, error)
            || lz_wrap(error, "%ssocket '%s'", flag, side->socket));
}

bool lz_doors_open(const LzManagerOptions *settings, SoupServer *server, GError **error) {
    return open_side(false, settings, server, error) && open_side(true, settings, server, error);
}

void lz_doors_remove(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(doors); i++)
        if (doors[i][false].path)
            unlink(doors[i][false].path);
}
