#include "api/ports.h"
#include "protocol/stream.h"

typedef struct {
    LzForward *forward;
    LzTunnel *tunnel; /* NULL until the caller has its 101. What comes before that waits in the forward's output. */
    bool has_output_ended;
} Link;

static LzHttpRequest *close_link(Link *link) {
    link->forward->request->use.tunnel = NULL;
    g_clear_pointer(&link->tunnel, lz_tunnel_free);
    return lz_forward_close(link->forward);
}

static void on_end(void *link) {
    lz_http_end(close_link(link));
}

static void on_hangup(LzHttpRequest *request) {
    lz_http_abort(close_link(((LzForward *) request->data)->data));
}

static void on_frame(LzChannel *channel, const LzFrame *frame) {
    Link *link = channel->data;
    if (link->tunnel)
        return lz_tunnel_take(link->tunnel, frame);
    if (frame->type == LZ_STDOUT)
        g_byte_array_append(link->forward->output[STDOUT_FILENO], frame->message.bytes.data,
                            (guint) frame->message.bytes.size);
    link->has_output_ended |= frame->type == LZ_END_INPUT;
}

static void on_lost(LzChannel *channel, const LzHandle *sandbox) {
    const Link *link = channel->data;
    if (link->tunnel)
        lz_tunnel_finish(link->tunnel);
}

static void on_upgraded(LzHttpRequest *request, int fd) {
    LzForward *forward = request->data;
    Link *link = forward->data;
    const LzChannel *channel = &forward->channel;
    const GByteArray *early = forward->output[STDOUT_FILENO];
    LzSender sender = {channel->handle ? channel->handle->connection : NULL, channel->number,
                       .credit = channel->credit};
    request->use.tunnel = link->tunnel = lz_tunnel_new(fd, sender, LZ_INPUT, on_end, link);
    if (!link->tunnel)
        return on_hangup(request);
    lz_tunnel_take(link->tunnel, &(LzFrame){LZ_STDOUT, .message.bytes = {early->data, early->len}});
    g_byte_array_set_size(forward->output[STDOUT_FILENO], 0);
    if (!channel->handle)
        lz_tunnel_finish(link->tunnel);
    else if (link->has_output_ended)
        lz_tunnel_take(link->tunnel, &(LzFrame){.type = LZ_END_INPUT});
}

void lz_port_open_tunnel(LzForward *forward, const char *protocol, LzBytes early) {
    g_autoptr(GError) error = NULL;
    LzHttpRequest *request = forward->request;
    if (!lz_http_upgrade(request, protocol, on_upgraded, &error))
        return lz_forward_refuse(forward, lz_fault_of(error), error->message);
    Link *link = lz_arena_array(request->arena, Link, 1);
    link->forward = forward;
    g_byte_array_append(forward->output[STDOUT_FILENO], early.data, (guint) early.size);
    forward->data = forward->channel.data = link;
    forward->channel.on_frame = on_frame;
    forward->channel.on_lost = on_lost;
    request->on_hangup = on_hangup;
}
