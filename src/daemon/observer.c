/* Runs lazaret-observer for all of the node's sandboxes, and passes on what it prints. */
#include "base/log.h"
#include "base/schema.h"
#include "linux/self.h"
#include "api/admin.h"

#include <string.h>

#define RETRY_AFTER (10 * G_TIME_SPAN_SECOND)

static GSubprocess *observer;
static bool is_wanted;
static int64_t last_try;

static void take_line(const char *line) {
    g_autoptr(LzArena) arena = lz_arena_new();
    const LzJson *event = lz_json_parse(arena, line, strlen(line), NULL);
    if (!event)
        return lz_log_warning("the observer says: %s", line);
    if (g_str_equal(lz_json_text(event, "event"), "dropped"))
        lz_metric_add(LZ_OBSERVER_DROPS, LZ_NO_LABELS, g_ascii_strtod(lz_json_text(event, "count"), NULL));
    lz_feed_publish(line, false);
}

/* At a low priority: in a flood, the observer drops events before we drop requests. */
static void on_line(GObject *lines, GAsyncResult *result, void *process) {
    g_autofree char *line = g_data_input_stream_read_line_finish(G_DATA_INPUT_STREAM(lines), result, NULL, NULL);
    if (line) {
        take_line(line);
        return g_data_input_stream_read_line_async(G_DATA_INPUT_STREAM(lines), G_PRIORITY_LOW, NULL, on_line, process);
    }
    if (process == observer) {
        lz_log_warning("the observer has ended; it will be started again");
        observer = NULL;
    }
    g_object_unref(lines);
    g_object_unref(process);
}

static bool start(const LzManagerOptions *settings, GError **error) {
    g_autofree char *program = lz_self_sibling("lazaret-observer", error);
    g_autoptr(GSubprocess) process = !program
        ? NULL
        : g_subprocess_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE, error, program, "--root",
                           settings->root, "--data", settings->data, "sandbox", "trace", "--all", "--format", "json",
                           NULL);
    last_try = g_get_monotonic_time();
    if (!process)
        return false;
    g_autoptr(GDataInputStream) lines = g_data_input_stream_new(g_subprocess_get_stdout_pipe(process));
    g_autofree char *first = g_data_input_stream_read_line(lines, NULL, NULL, NULL);
    if (!first || *first != '{') {
        g_subprocess_force_exit(process);
        return lz_fail(error, 0, "%s", first ? first : "it ended before it was attached");
    }
    observer = g_steal_pointer(&process);
    g_data_input_stream_read_line_async(g_steal_pointer(&lines), G_PRIORITY_LOW, NULL, on_line, observer);
    return true;
}

bool lz_observer_switch(const LzManagerOptions *settings, bool on, GError **error) {
    if (on && !observer && !start(settings, error))
        return lz_wrap(error, "start the observer");
    if (!on && observer)
        g_subprocess_send_signal(g_steal_pointer(&observer), SIGTERM);
    is_wanted = on;
    return true;
}

bool lz_observer_is_attached(void) {
    return observer;
}

void lz_observer_tick(const LzManagerOptions *settings) {
    g_autoptr(GError) failure = NULL;
    if (is_wanted && g_get_monotonic_time() > last_try + RETRY_AFTER && !lz_observer_switch(settings, true, &failure))
        lz_log_warning("%s", failure->message);
}

bool lz_route_observer(LzExchange *exchange, GError **error) {
    static const LzField fields[] = {{"on", &lz_bool, 0, LZ_REQUIRED}, {0}};
    bool on = false;
    if (!lz_request_parse(exchange, exchange->arena, LZ_OBJECT(bool, fields), &on, error)
        || !lz_observer_switch(exchange->settings, on, error))
        return false;
    lz_exchange_end(exchange, SOUP_STATUS_NO_CONTENT, NULL, NULL);
    return true;
}
