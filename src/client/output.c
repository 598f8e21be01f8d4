#include "client/streams.h"

#include <fcntl.h>
#include <glib-unix.h>

/* Returns how many bytes are dealt with. Those that are dropped give credit too, as the other stream shares it. */
static size_t write_some(LzOutput *output, LzBytes bytes) {
    ssize_t written = output->failure ? 0 : lz_brief_write(output->fd, bytes.data, bytes.size);
    if (written < 0 && errno != EAGAIN) {
        output->failure = errno;
        lz_connection_send_number(output->connection, LZ_CLOSE, output->channel, output->type);
    }
    size_t done = output->failure ? bytes.size : (size_t) MAX(written, 0);
    if (done)
        lz_connection_send_number(output->connection, LZ_CREDIT, output->channel, (int64_t) done);
    return done;
}

static gboolean on_writable(int fd, GIOCondition condition, void *data) {
    LzOutput *output = data;
    g_autoptr(GBytes) first = g_queue_pop_head(&output->waiting);
    size_t size = g_bytes_get_size(first);
    size_t done = write_some(output, (LzBytes){g_bytes_get_data(first, NULL), size});
    if (done < size)
        g_queue_push_head(&output->waiting, g_bytes_new_from_bytes(first, done, size - done));
    lz_output_update(output);
    return G_SOURCE_CONTINUE;
}

void lz_output_update(LzOutput *output) {
    if (output->is_paused || !output->waiting.length)
        g_clear_handle_id(&output->watch, g_source_remove);
    else if (!output->watch)
        output->watch = g_unix_fd_add(output->fd, G_IO_OUT, on_writable, output);
}

/* A pipe that a single frame fills gets larger, which saves most switches between us and its reader. */
static void widen(LzOutput *output, size_t frame_size) {
    if (output->is_wide || frame_size < LZ_MAX_DATA / 2)
        return;
    output->is_wide = true;
    if (fcntl(output->fd, F_GETPIPE_SZ) < LZ_WINDOW)
        fcntl(output->fd, F_SETPIPE_SZ, LZ_WINDOW);
}

void lz_output_write(LzOutput *output, LzBytes bytes) {
    widen(output, bytes.size);
    size_t done = output->is_paused || output->waiting.length ? 0 : write_some(output, bytes);
    if (done < bytes.size)
        g_queue_push_tail(&output->waiting, g_bytes_new((const char *) bytes.data + done, bytes.size - done));
    lz_output_update(output);
}

void lz_output_drop(LzOutput *output) {
    g_queue_clear_full(&output->waiting, (GDestroyNotify) g_bytes_unref);
    lz_output_update(output);
}
