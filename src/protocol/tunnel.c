#include "base/fd.h"
#include "protocol/stream.h"

#include <sys/socket.h>

struct LzTunnel {
    int fd;
    bool is_inside;
    LzSender sender;
    LzSource *source; /* Each is NULL once its direction has ended. */
    LzSink *sink;
    bool peer_has_ended, is_done;
    void (*on_end)(void *data);
    void *data;
};

/* Outside, to hang up before DONE would drop what the sandbox has yet to read. */
static void end_if_over(LzTunnel *tunnel) {
    if (!tunnel->sink && (tunnel->is_inside ? !tunnel->source : tunnel->is_done || !tunnel->peer_has_ended))
        tunnel->on_end(tunnel->data);
}

static void on_source_end(void *data) {
    LzTunnel *tunnel = data;
    g_clear_pointer(&tunnel->source, lz_source_free);
    lz_connection_send(tunnel->sender.connection, LZ_END_INPUT, tunnel->sender.channel, NULL);
    end_if_over(tunnel);
}

static void on_sink_end(void *data) {
    LzTunnel *tunnel = data;
    g_clear_pointer(&tunnel->sink, lz_sink_free);
    shutdown(tunnel->fd, SHUT_WR);
    end_if_over(tunnel);
}

LzTunnel *lz_tunnel_new(int fd, LzSender sender, LzMessageType type, void (*on_end)(void *data), void *data) {
    LzTunnel *tunnel = g_new(LzTunnel, 1);
    lz_autofd int reading_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), writing_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    *tunnel = (LzTunnel){fd, type == LZ_STDOUT, sender, .on_end = on_end, .data = data};
    if (reading_fd < 0 || writing_fd < 0) {
        lz_tunnel_free(tunnel);
        return NULL;
    }
    tunnel->source = lz_source_new(g_steal_fd(&reading_fd), &tunnel->sender, type, on_source_end, tunnel);
    tunnel->sink = lz_sink_new(g_steal_fd(&writing_fd), sender.connection, sender.channel, on_sink_end, tunnel);
    return tunnel;
}

void lz_tunnel_free(LzTunnel *tunnel) {
    g_clear_pointer(&tunnel->source, lz_source_free);
    g_clear_pointer(&tunnel->sink, lz_sink_free);
    lz_fd_clear(&tunnel->fd);
    g_free(tunnel);
}

static void end_writing(LzTunnel *tunnel) {
    tunnel->peer_has_ended = true;
    if (tunnel->sink)
        lz_sink_end(tunnel->sink);
}

void lz_tunnel_finish(LzTunnel *tunnel) {
    tunnel->is_done = true;
    g_clear_pointer(&tunnel->source, lz_source_free);
    if (tunnel->sink)
        lz_sink_stop_credit(tunnel->sink);
    end_writing(tunnel);
    end_if_over(tunnel);
}

void lz_tunnel_take(LzTunnel *tunnel, const LzFrame *frame) {
    if (lz_message_is_raw(frame->type) && tunnel->sink) {
        lz_sink_write(tunnel->sink, frame->message.bytes);
    } else if (frame->type == LZ_CREDIT && tunnel->source) {
        tunnel->sender.credit += MIN(frame->message.number.value, LZ_WINDOW - tunnel->sender.credit);
        lz_source_resume(tunnel->source);
    } else if (frame->type == LZ_END_INPUT) {
        end_writing(tunnel);
    } else if (frame->type == LZ_DONE || frame->type == LZ_FAILED) {
        lz_tunnel_finish(tunnel);
    }
}

void lz_tunnel_flush(LzTunnel *tunnel) {
    if (tunnel->source)
        lz_source_flush(tunnel->source);
}

size_t lz_tunnel_waiting(const LzTunnel *tunnel) {
    return tunnel->sink ? lz_sink_waiting(tunnel->sink) : 0;
}
