/* GET /v1/events, as server-sent events. */
#include "api/admin.h"

#include <sys/socket.h>

enum { KEPT = 100, MAX_READERS = 64, MAX_BEHIND = 4096 };
#define QUIET_FOR (15 * G_TIME_SPAN_SECOND)

static GQueue readers, kept;
static int64_t last_word;

static void send_line(LzExchange *reader, const char *line) {
    lz_exchange_stream(reader, "text/event-stream", line ? g_strdup_printf("data: %s\n\n", line) : g_strdup(":\n\n"));
}

static void dismiss(LzExchange *reader) {
    g_queue_remove(&readers, reader);
    lz_exchange_end(reader, SOUP_STATUS_OK, NULL, NULL);
}

/* One that is far behind is hung up on, so that it knows of the gap. */
static void send_to_all(const char *line) {
    last_word = g_get_monotonic_time();
    for (const GList *each = readers.head; each; each = each->next) {
        LzExchange *reader = each->data;
        if (reader->lines_unsent < MAX_BEHIND)
            send_line(reader, line);
        else
            shutdown(g_socket_get_fd(reader->peer->socket), SHUT_RDWR);
    }
}

void lz_feed_publish(const char *line, bool keeps) {
    send_to_all(line);
    if (keeps)
        g_queue_push_tail(&kept, g_strdup(line));
    if (kept.length > KEPT)
        g_free(g_queue_pop_head(&kept));
}

void lz_feed_tick(void) {
    g_autoptr(GList) all = g_list_copy(readers.head);
    for (const GList *each = all; each; each = each->next)
        if (!lz_caller_is_still_admin(each->data))
            dismiss(each->data);
    if (g_get_monotonic_time() > last_word + QUIET_FOR) /* Or a proxy on the way would give up. */
        send_to_all(NULL);
}

void lz_feed_close(void) {
    while (readers.length)
        dismiss(g_queue_peek_head(&readers));
}

bool lz_route_events(LzExchange *exchange, GError **error) {
    if (lz_admission_is_closed())
        return lz_fail(error, -LZ_FAULT_CLOSING, "the manager is stopping");
    if (readers.length >= MAX_READERS)
        return lz_fail(error, -LZ_FAULT_BUSY, "%d others are reading the events", MAX_READERS);
    lz_follow_read();
    send_line(exchange, NULL);
    for (const GList *each = kept.head; each; each = each->next)
        send_line(exchange, each->data);
    exchange->on_hangup = dismiss;
    g_queue_push_tail(&readers, exchange);
    return true;
}
