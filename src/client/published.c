#include "base/fd.h"
#include "client/ports.h"

enum { LAST_BYTES_MS = 2000 };

struct LzPublished {
    LzConnection *connection;
    uint32_t next_channel;
    GArray *sources;
    GHashTable *links; /* By channel. */
};

typedef struct {
    LzPublished *published;
    uint32_t channel;
    int fd; /* Until the pump has it. */
    LzPump *pump;
} Link;

static void free_link(void *data) {
    Link *link = data;
    lz_connection_send(link->published->connection, LZ_CANCEL, link->channel, NULL);
    g_clear_pointer(&link->pump, lz_pump_free);
    lz_fd_clear(&link->fd);
    g_free(link);
}

static void on_end(void *data) {
    const Link *link = data;
    g_hash_table_remove(link->published->links, GUINT_TO_POINTER(link->channel));
}

static void on_connection(const LzPort *port, int fd, void *data) {
    LzPublished *published = data;
    Link *link = g_new(Link, 1);
    *link = (Link){published, published->next_channel++, .fd = fd};
    lz_connection_send(published->connection, LZ_START, link->channel,
                       &(LzStart){.operation = LZ_OP_CONNECT, .port = port->inner});
    g_hash_table_insert(published->links, GUINT_TO_POINTER(link->channel), link);
}

LzPublished *lz_published_new(LzPorts ports, LzConnection *connection, uint32_t first_channel) {
    LzPublished *published = g_new(LzPublished, 1);
    *published = (LzPublished){connection, first_channel, g_array_new(false, false, sizeof(guint)),
                               g_hash_table_new_full(NULL, NULL, NULL, free_link)};
    LZ_EACH (port, ports)
        g_array_append_vals(published->sources, &(guint){lz_port_accept(port, on_connection, published)}, 1);
    return published;
}

void lz_published_take(LzPublished *published, LzFrame *frame) {
    Link *link = g_hash_table_lookup(published->links, GUINT_TO_POINTER(frame->channel));
    if (link && frame->type == LZ_STARTED && frame->fd_count)
        link->pump = lz_pump_new(g_steal_fd(&link->fd), g_steal_fd(frame->fds), (LzBytes){0}, on_end, link);
    if (link && !link->pump)
        on_end(link);
    else if (link && frame->type == LZ_DONE)
        lz_pump_stop_input(link->pump);
}

static void note_time_is_up(void *timer) {
    *(guint *) timer = 0;
}

void lz_published_free(LzPublished *published) {
    guint timer = 0;
    timer = g_timeout_add_once(LAST_BYTES_MS, note_time_is_up, &timer);
    for (guint i = 0; i < published->sources->len; i++)
        g_source_remove(g_array_index(published->sources, guint, i));
    while (timer && g_hash_table_size(published->links))
        g_main_context_iteration(NULL, true);
    g_clear_handle_id(&timer, g_source_remove);
    g_hash_table_unref(published->links);
    g_array_unref(published->sources);
    g_free(published);
}
