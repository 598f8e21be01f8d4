/* GET /v1/events, as server-sent events. */
#include "api/admin.h"
#include "api/listener.h"
#include "daemon/daemon.h"
#include "daemon/oversight.h"

#include <string.h>

enum { KEPT = 100, MAX_READERS = 64, MAX_BEHIND_BYTES = 4 << 20 };
#define QUIET_FOR (15 * G_TIME_SPAN_SECOND)

static GQueue readers, kept;
static int64_t last_sent;

/* NULL for a comment, which only shows that we are there. */
static void send_line(LzHttpRequest *reader, const char *line) {
    g_autofree char *text = line ? g_strdup_printf("data: %s\n\n", line) : g_strdup(":\n\n");
    lz_http_write(reader, text, strlen(text));
}

static void dismiss(LzHttpRequest *reader) {
    g_queue_remove(&readers, reader);
    lz_http_end(reader);
}

/* One that is far behind is hung up on, so that it knows of the gap. */
static void send_to_all(const char *line) {
    g_autoptr(GList) all = g_list_copy(readers.head);
    last_sent = g_get_monotonic_time();
    for (const GList *each = all; each; each = each->next) {
        if (lz_http_queued(each->data) < MAX_BEHIND_BYTES) {
            send_line(each->data, line);
        } else {
            g_queue_remove(&readers, each->data);
            lz_http_abort(each->data);
        }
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
    if (g_get_monotonic_time() > last_sent + QUIET_FOR) /* Or a proxy on the way would give up. */
        send_to_all(NULL);
}

void lz_feed_close(void) {
    while (readers.length)
        dismiss(g_queue_peek_head(&readers));
}

bool lz_route_events(LzHttpRequest *request, GError **error) {
    if (lz_daemon_is_closed())
        return lz_fail(error, -LZ_FAULT_CLOSING, "the manager is stopping");
    if (readers.length >= MAX_READERS)
        return lz_fail(error, -LZ_FAULT_BUSY, "%d others are reading the events", MAX_READERS);
    lz_follow_read();
    lz_http_begin(request, 200, "text/event-stream");
    send_line(request, NULL);
    for (const GList *each = kept.head; each; each = each->next)
        send_line(request, each->data);
    request->on_hangup = dismiss;
    g_queue_push_tail(&readers, request);
    return true;
}
