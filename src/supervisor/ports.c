/* A request for a port gives its client a socket that leads there, and then only stands for that: as use of the
 * sandbox, and towards the limit on connections. It takes no turn and has no deadline.
 *
 * On the host's kernel process 1 hands us the socket itself. For a guest we make a pair, and carry its bytes. */
#include "base/fd.h"
#include "protocol/stream.h"
#include "supervisor/supervisor.h"

#include <netinet/in.h>
#include <sys/socket.h>

/* For the last bytes, once the client has let go or the sandbox is ending. */
enum { MAX_CONNECTIONS = 256, LINGER_MS = 10000, LAST_BYTES_MS = 1000 };

struct LzPortLink {
    LzSupervisor *supervisor;
    LzRequest *request; /* Each of these three is NULL once it has ended, and the link goes with the last. */
    LzChild *child;
    LzTunnel *tunnel;
    bool has_started;
    guint timer;
};

bool lz_port_check(const LzSupervisor *supervisor, const LzStart *start, GError **error) {
    const LzPolicy *policy = &supervisor->options.policy;
    if (start->port < 1 || start->port > UINT16_MAX)
        return lz_fail(error, -LZ_CAUSE_REQUEST, "a port is a number from 1 to %d", UINT16_MAX);
    if (!lz_policy_check_ports(policy, error)) {
        (*error)->code = policy->approval ? -LZ_CAUSE_FORBIDDEN : -LZ_CAUSE_REQUEST;
        return false;
    }
    if (supervisor->state != LZ_SANDBOX_READY || !supervisor->init)
        return lz_fail(error, -LZ_CAUSE_UNREACHABLE, "the sandbox has not started yet");
    return supervisor->links.length < MAX_CONNECTIONS
        || lz_fail(error, -LZ_CAUSE_BUSY, "the sandbox has %d connections to its ports already", MAX_CONNECTIONS);
}

static void free_if_over(LzPortLink *link) {
    if (link->request || link->child || link->tunnel)
        return;
    g_clear_handle_id(&link->timer, g_source_remove);
    g_queue_remove(&link->supervisor->links, link);
    g_free(link);
}

static void cut(void *data) {
    LzPortLink *link = data;
    g_clear_handle_id(&link->timer, g_source_remove);
    g_clear_pointer(&link->tunnel, lz_tunnel_free);
    if (link->child)
        lz_child_kill(link->child);
    free_if_over(link);
}

static bool take_socket(const LzFrame *frame, int *out_fd) {
    int protocol = 0;
    return frame->fd_count == 1
        && getsockopt(*frame->fds, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol}) == 0
        && protocol == IPPROTO_TCP && (*out_fd = fcntl(*frame->fds, F_DUPFD_CLOEXEC, 0)) >= 0;
}

static bool open_tunnel(LzPortLink *link, int *out_fd) {
    int own_fd = -1;
    LzSender sender = {link->supervisor->init, link->child->channel, .credit = LZ_WINDOW};
    return lz_fd_stream_pair(&own_fd, out_fd, NULL)
        && (link->tunnel = lz_tunnel_new(own_fd, sender, LZ_INPUT, cut, link));
}

static void start(LzPortLink *link, const LzFrame *frame) {
    lz_autofd int fd = -1;
    const LzClientChannel *maker = link->request ? g_queue_peek_head(&link->request->channels) : NULL;
    link->has_started =
        maker && (lz_supervisor_has_guest(link->supervisor) ? open_tunnel(link, &fd) : take_socket(frame, &fd));
    if (link->has_started)
        lz_connection_send_fds(maker->client->connection, LZ_STARTED, maker->number, &(LzText){0}, &fd, 1);
    else
        lz_child_kill(link->child);
}

/* The tunnel gives credit by itself, so what holds process 1 to it is how much waits there. */
static void on_frame(void *data, const LzFrame *frame) {
    LzPortLink *link = data;
    if (frame->type == LZ_STARTED && !link->has_started)
        return start(link, frame);
    if (!link->tunnel)
        return;
    lz_tunnel_take(link->tunnel, frame);
    link->child->output_credit = LZ_WINDOW - (int64_t) lz_tunnel_waiting(link->tunnel);
}

static void on_done(void *data, const LzExit *exit) {
    LzPortLink *link = data;
    link->child = NULL;
    if (link->tunnel)
        lz_tunnel_finish(link->tunnel);
    else if (link->request && !link->has_started)
        lz_request_refuse(link->request, LZ_CAUSE_UNREACHABLE, exit->error ? exit->error : "the connection was lost");
    else
        free_if_over(link);
}

void lz_port_connect(LzRequest *request) {
    static const LzChildHandlers handlers = {.on_done = on_done, .on_port_frame = on_frame};
    LzPortLink *link = g_new(LzPortLink, 1);
    *link =
        (LzPortLink){request->supervisor, request, .child = lz_child_new(request->supervisor, NULL, &handlers, link)};
    request->link = link;
    request->state = LZ_REQUEST_PREPARING;
    request->input_state = LZ_STDIN_ENDED;
    g_queue_push_tail(&request->supervisor->links, link);
    lz_child_start(link->child, &(LzStart){.operation = LZ_OP_CONNECT, .port = request->start.port}, NULL, 0);
}

void lz_port_release(LzRequest *request) {
    LzPortLink *link = g_steal_pointer(&request->link);
    if (!link)
        return;
    link->request = NULL;
    if (link->tunnel)
        link->timer = g_timeout_add_once(LINGER_MS, cut, link);
    else
        cut(link);
}

void lz_ports_end(LzSupervisor *supervisor) {
    g_autoptr(GList) links = g_list_copy(supervisor->links.head);
    for (const GList *each = links; each; each = each->next) {
        LzPortLink *link = each->data;
        LzRequest *request = g_steal_pointer(&link->request);
        if (link->child)
            lz_child_kill(link->child);
        g_clear_handle_id(&link->timer, g_source_remove);
        link->timer = g_timeout_add_once(link->tunnel ? LAST_BYTES_MS : 0, cut, link);
        if (request) {
            request->link = NULL;
            lz_request_kill(request, LZ_REASON_CANCELLED);
        }
    }
}

void lz_ports_lose_init(LzSupervisor *supervisor) {
    g_autoptr(GList) links = g_list_copy(supervisor->links.head);
    for (const GList *each = links; each; each = each->next)
        if (((LzPortLink *) each->data)->tunnel)
            lz_tunnel_finish(((LzPortLink *) each->data)->tunnel);
}
