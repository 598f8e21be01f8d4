#include "base/fd.h"
#include "protocol/stream.h"

#include <glib-unix.h>
#include <sys/ioctl.h>

enum { USUAL_PIPE = 64 << 10 };

struct LzSource {
    int fd;
    guint watch;
    LzSender *sender;
    LzMessageType type;
    bool is_wide;
    void (*on_end)(void *data);
    void *data;
};

static ssize_t send_some(LzSource *source, size_t most) {
    LzSender *sender = source->sender;
    ssize_t size = lz_connection_send_from(sender->connection, source->type, sender->channel, source->fd, most);
    sender->credit -= MAX(size, 0);
    sender->sent += (uint64_t) MAX(size, 0);
    if (size >= USUAL_PIPE && !source->is_wide) { /* A writer that fills its pipe gets a larger one. */
        source->is_wide = true;
        fcntl(source->fd, F_SETPIPE_SZ, LZ_WINDOW);
    }
    return size;
}

static void end(LzSource *source) {
    g_clear_handle_id(&source->watch, g_source_remove);
    lz_fd_clear(&source->fd);
    source->on_end(source->data);
}

/* The end needs no credit. A terminal's master reads EIO there, and not 0. */
static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    LzSource *source = data;
    if (source->sender->credit > 0) {
        ssize_t size = send_some(source, (size_t) source->sender->credit);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            end(source);
    } else if (condition == G_IO_HUP && !lz_source_pending(source)) {
        end(source);
    } else {
        g_clear_handle_id(&source->watch, g_source_remove);
    }
    return G_SOURCE_CONTINUE;
}

void lz_source_resume(LzSource *source) {
    if (!source->watch && source->fd >= 0)
        source->watch = g_unix_fd_add(source->fd, G_IO_IN, on_readable, source);
}

LzSource *lz_source_new(int fd, LzSender *sender, LzMessageType type, void (*on_end)(void *data), void *data) {
    LzSource *source = g_new(LzSource, 1);
    *source = (LzSource){.fd = fd, .sender = sender, .type = type, .on_end = on_end, .data = data};
    fcntl(fd, F_SETFL, O_NONBLOCK);
    lz_source_resume(source);
    return source;
}

void lz_source_free(LzSource *source) {
    g_clear_handle_id(&source->watch, g_source_remove);
    lz_fd_clear(&source->fd);
    g_free(source);
}

bool lz_source_has_ended(const LzSource *source) {
    return source->fd < 0;
}

size_t lz_source_pending(const LzSource *source) {
    int size = 0;
    return ioctl(source->fd, FIONREAD, &size) == 0 ? (size_t) size : 0;
}

void lz_source_flush(LzSource *source) {
    ssize_t size = 1;
    for (size_t left = LZ_LAST_OUTPUT / 2; left && size > 0; left -= (size_t) MAX(size, 0))
        size = send_some(source, left);
}

static gboolean discard(int fd, GIOCondition condition, void *unused) {
    static char data[USUAL_PIPE];
    ssize_t size = read(fd, data, sizeof data);
    if (size > 0 || (size < 0 && errno == EAGAIN))
        return G_SOURCE_CONTINUE;
    close(fd);
    return G_SOURCE_REMOVE;
}

void lz_source_discard_rest(LzSource *source) {
    if (source->fd >= 0)
        g_unix_fd_add(g_steal_fd(&source->fd), G_IO_IN, discard, NULL);
    lz_source_free(source);
}
