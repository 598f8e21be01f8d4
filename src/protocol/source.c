#include "base/fd.h"
#include "protocol/stream.h"

#include <glib-unix.h>
#include <sys/ioctl.h>

enum { USUAL_PIPE = 64 << 10, SMALL = 2048, REST_MS = 1, MAX_DISCARDING = 1024 };

struct LzSource {
    int fd;
    guint watch;      /* On the fd, or the timer of a rest. */
    LzSender *sender; /* NULL once what it reads is dropped. */
    LzMessageType type;
    bool is_wide;
    int64_t last_read;
    void (*on_end)(void *data);
    void *data;
};

static GQueue discarding;

static ssize_t send_some(LzSource *source, size_t most) {
    LzSender *sender = source->sender;
    ssize_t size = source->is_wide && sender->may_splice
        ? lz_connection_splice_from(sender->connection, source->type, sender->channel, source->fd, most)
        : lz_connection_send_from(sender->connection, source->type, sender->channel, source->fd, most);
    sender->credit -= MAX(size, 0);
    sender->sent += (uint64_t) MAX(size, 0);
    return size;
}

static ssize_t drop_some(const LzSource *source) {
    static char data[LZ_MAX_DATA];
    return read(source->fd, data, sizeof data);
}

static void end(LzSource *source) {
    g_clear_handle_id(&source->watch, g_source_remove);
    lz_fd_clear(&source->fd);
    source->on_end(source->data);
}

static void wake(void *data) {
    LzSource *source = data;
    source->watch = 0;
    lz_source_resume(source);
}

/* We, and all who pass its bytes on, work outside the writer's limit on CPU time. So one that writes a little at a time
 * is read only a thousand times a second, as is what is dropped. One that fills its pipe gets a larger one. */
static void adapt(LzSource *source, ssize_t size) {
    int64_t now = g_get_monotonic_time();
    bool is_chatty = size < SMALL && now - source->last_read < REST_MS * G_TIME_SPAN_MILLISECOND;
    source->last_read = now;
    if (size >= USUAL_PIPE && !source->is_wide) {
        source->is_wide = true;
        fcntl(source->fd, F_SETPIPE_SZ, LZ_WINDOW);
    }
    if (is_chatty || !source->sender) {
        g_source_remove(source->watch);
        source->watch = g_timeout_add_once(REST_MS, wake, source);
    }
}

/* The end needs no credit. A terminal's master reads EIO there, and not 0. */
static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    LzSource *source = data;
    if (!source->sender || source->sender->credit > 0) {
        ssize_t size = source->sender ? send_some(source, (size_t) source->sender->credit) : drop_some(source);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            end(source);
        else if (!(condition & G_IO_HUP))
            adapt(source, size);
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

static void stop_discarding(void *source) {
    g_queue_remove(&discarding, source);
    lz_source_free(source);
}

/* A writer could hoard the pipes of command after command, until we had no fd left. */
void lz_source_discard_rest(LzSource *source) {
    if (source->fd < 0)
        return lz_source_free(source);
    source->sender = NULL;
    source->on_end = stop_discarding;
    source->data = source;
    lz_source_resume(source);
    g_queue_push_tail(&discarding, source);
    if (discarding.length > MAX_DISCARDING)
        stop_discarding(g_queue_peek_head(&discarding));
}
