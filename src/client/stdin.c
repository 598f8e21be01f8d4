#include "client/streams.h"

#include <glib-unix.h>

enum { FIRST_PAUSE_MS = 100, LAST_PAUSE_MS = 10000 };

static void send_input(LzStdin *input, const char *data, size_t size) {
    lz_connection_send(input->connection, LZ_INPUT, input->channel, &(LzBytes){data, size});
    input->credit -= (int64_t) size;
}

/* A terminal has no lasting end of input, and a shell that switches to line editing loses one that was typed before.
 * So it is typed again and again. */
static gboolean type_end(void *data) {
    LzStdin *input = data;
    send_input(input, &(char){CEOF}, 1);
    input->end_pause_ms = CLAMP(2 * input->end_pause_ms, FIRST_PAUSE_MS, LAST_PAUSE_MS);
    input->watch = 0;
    lz_stdin_update(input);
    return G_SOURCE_REMOVE;
}

static void end(LzStdin *input) {
    g_clear_handle_id(&input->watch, g_source_remove);
    input->state = input->has_terminal ? LZ_STDIN_TYPING_END : LZ_STDIN_CLOSED;
    if (!input->has_terminal)
        lz_connection_send(input->connection, LZ_END_INPUT, input->channel, NULL);
}

/* An error is an end too: a job in the background gets EIO from its terminal. */
static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    static char piece[LZ_MAX_DATA];
    LzStdin *input = data;
    ssize_t size = lz_brief_read(fd, piece, MIN(sizeof piece, (size_t) input->credit));
    if (size > 0)
        send_input(input, piece, (size_t) size);
    else if (size == 0 || errno != EAGAIN)
        end(input);
    lz_stdin_update(input);
    return G_SOURCE_CONTINUE;
}

void lz_stdin_update(LzStdin *input) {
    bool is_active = input->state == LZ_STDIN_OPEN || input->state == LZ_STDIN_TYPING_END;
    if (!is_active || input->is_paused || input->credit <= 0)
        g_clear_handle_id(&input->watch, g_source_remove);
    else if (!input->watch && input->state == LZ_STDIN_OPEN)
        input->watch = g_unix_fd_add(STDIN_FILENO, G_IO_IN, on_readable, input);
    else if (!input->watch)
        input->watch = g_timeout_add(input->end_pause_ms, type_end, input);
}
