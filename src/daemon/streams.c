/* The pipes of a box's running command. Its output is bounded, so all of it is taken as it comes. */
#include "base/fd.h"
#include "daemon/box.h"

#include <glib-unix.h>

static void close_pipe(LzBox *box, int stream) {
    g_clear_handle_id(&box->pipes[stream].watch, g_source_remove);
    lz_fd_clear(&box->pipes[stream].fd);
}

static void tell_once(LzBox *box, char kind) {
    if (!box->has_told)
        lz_box_tell(box, kind, -1);
    box->has_told = true;
}

static gboolean feed(int fd, GIOCondition condition, void *data) {
    LzBox *box = data;
    const LzParcel *input = &((LzTask *) g_queue_peek_head(&box->tasks))->input;
    uint64_t left = input->size - box->input_sent;
    ssize_t size = left ? write(fd, (const char *) input->data + box->input_sent, left) : 0;
    box->input_sent += (uint64_t) MAX(size, 0);
    if (box->input_sent == input->size || (size < 0 && errno != EAGAIN))
        close_pipe(box, STDIN_FILENO);
    return G_SOURCE_CONTINUE;
}

/* Returns whether there may be more at once. */
static bool drain(LzBox *box, int stream) {
    static uint8_t data[64 << 10];
    LzTask *task = g_queue_peek_head(&box->tasks);
    ssize_t size = read(box->pipes[stream].fd, data, sizeof data);
    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            close_pipe(box, stream);
        return false;
    }
    guint kept = (guint) MIN((uint64_t) size, box->output_left);
    box->output_left -= kept;
    g_byte_array_append(task->output[stream], data, kept);
    if (kept < size)
        tell_once(box, LZ_SAY_TRUNCATED);
    if (kept && task->on_output)
        task->on_output(task, stream);
    return kept == size;
}

static gboolean hear(int fd, GIOCondition condition, void *data) {
    LzBox *box = data;
    drain(box, fd == box->pipes[STDOUT_FILENO].fd ? STDOUT_FILENO : STDERR_FILENO);
    if (box->pipes[STDOUT_FILENO].fd < 0 && box->pipes[STDERR_FILENO].fd < 0)
        tell_once(box, LZ_SAY_DRAINED);
    return G_SOURCE_CONTINUE;
}

/* They come in order, and are watched once all have. */
void lz_streams_take(LzBox *box, int stream, int fd) {
    box->pipes[stream].fd = fd;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    for (int each = 0; stream == STDERR_FILENO && each < LZ_STREAMS; each++)
        box->pipes[each].watch = g_unix_fd_add(box->pipes[each].fd, each ? G_IO_IN : G_IO_OUT, each ? hear : feed, box);
}

void lz_streams_close(LzBox *box) {
    for (int stream = 0; stream < LZ_STREAMS; stream++) {
        while (stream != STDIN_FILENO && box->pipes[stream].fd >= 0 && drain(box, stream))
            continue;
        close_pipe(box, stream);
    }
}
