#include "base/fd.h"
#include "protocol/stream.h"

#include <glib-unix.h>

enum { CREDIT_PAUSE_MS = 10 };

struct LzSink {
    int fd;
    guint watch;
    LzConnection *connection;
    uint32_t channel;
    GByteArray *waiting;
    size_t written; /* Of those. */
    int64_t owed;   /* Credit that is yet to be sent. */
    guint credit_pause;
    bool is_ending, is_wide;
    void (*on_end)(void *data);
    void *data;
};

LzSink *lz_sink_new(int fd, LzConnection *connection, uint32_t channel, void (*on_end)(void *data), void *data) {
    LzSink *sink = g_new(LzSink, 1);
    *sink = (LzSink){fd, 0, connection, channel, g_byte_array_new(), .on_end = on_end, .data = data};
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return sink;
}

static void send_credit(LzSink *sink) {
    if (sink->owed)
        lz_connection_send_number(sink->connection, LZ_CREDIT, sink->channel, sink->owed);
    sink->owed = 0;
}

void lz_sink_free(LzSink *sink) {
    send_credit(sink);
    g_clear_handle_id(&sink->watch, g_source_remove);
    g_clear_handle_id(&sink->credit_pause, g_source_remove);
    lz_fd_clear(&sink->fd);
    g_byte_array_unref(sink->waiting);
    g_free(sink);
}

static gboolean end_credit_pause(void *data) {
    LzSink *sink = data;
    sink->credit_pause = 0;
    send_credit(sink);
    return G_SOURCE_REMOVE;
}

/* Small credits bring small frames, which bring small credits. So those that follow each other are gathered. */
static void give_credit(LzSink *sink, ssize_t size) {
    sink->owed += size;
    if (!sink->credit_pause || sink->owed >= LZ_MAX_DATA)
        send_credit(sink);
    if (!sink->credit_pause)
        sink->credit_pause = g_timeout_add(CREDIT_PAUSE_MS, end_credit_pause, sink);
}

/* Returns how much was taken, or -1 if the reader has gone. */
static ssize_t write_some(LzSink *sink, const void *data, size_t size) {
    ssize_t written = size ? write(sink->fd, data, size) : 0;
    if (written > 0 && sink->connection)
        give_credit(sink, written);
    return written < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : written;
}

static gboolean on_writable(int fd, GIOCondition condition, void *data) {
    LzSink *sink = data;
    GByteArray *waiting = sink->waiting;
    ssize_t written = write_some(sink, waiting->data + sink->written, waiting->len - sink->written);
    bool is_broken = written < 0 || (written == 0 && condition & (G_IO_HUP | G_IO_ERR));
    sink->written = is_broken ? waiting->len : sink->written + (size_t) written;
    if (sink->written && sink->written >= waiting->len / 2) {
        g_byte_array_remove_range(waiting, 0, (guint) sink->written);
        sink->written = 0;
    }
    if (waiting->len)
        return G_SOURCE_CONTINUE;
    sink->watch = 0;
    if (is_broken || sink->is_ending) {
        lz_fd_clear(&sink->fd);
        send_credit(sink);
        if (sink->on_end)
            sink->on_end(sink->data);
    }
    return G_SOURCE_REMOVE;
}

static void await_room(LzSink *sink) {
    if (!sink->watch && sink->fd >= 0)
        sink->watch = g_unix_fd_add(sink->fd, G_IO_OUT, on_writable, sink);
}

void lz_sink_write(LzSink *sink, LzBytes bytes) {
    if (sink->fd < 0 || sink->is_ending)
        return;
    ssize_t written = sink->waiting->len ? 0 : write_some(sink, bytes.data, bytes.size);
    size_t taken = (size_t) MAX(written, 0);
    if (taken == bytes.size)
        return;
    if (!sink->is_wide) /* A pipe that is filled gets larger. */
        fcntl(sink->fd, F_SETPIPE_SZ, LZ_WINDOW);
    sink->is_wide = true;
    g_byte_array_append(sink->waiting, (const guint8 *) bytes.data + taken, (guint) (bytes.size - taken));
    await_room(sink);
}

/* on_end comes from the loop, and never from within a call. */
void lz_sink_end(LzSink *sink) {
    sink->is_ending = true;
    if (!sink->waiting->len && !sink->on_end)
        lz_fd_clear(&sink->fd);
    await_room(sink);
}

void lz_sink_stop_credit(LzSink *sink) {
    sink->connection = NULL;
    sink->owed = 0;
}

size_t lz_sink_waiting(const LzSink *sink) {
    return sink->waiting->len;
}
