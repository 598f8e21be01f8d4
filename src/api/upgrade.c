/* Leaving HTTP for a stream in both directions. With TLS the library stays in between, behind a socket pair. Its
 * version 0.9.75 then forwards four bytes at a time, which is enough for a terminal and too slow for bulk. */
#include "api/server.h"

#include <fcntl.h>

enum { RUN_EVERY_MS = 10 };

static gboolean run_library(void *listener) {
    ((LzListener *) listener)->has_resumed = true;
    return G_SOURCE_CONTINUE;
}

/* With TLS the library first sends what is left, and does not tell that it needs another run after that. */
void lz_http_close_upgrade(LzHttpCall *call) {
    LzHttpConnection *connection = call->connection;
    MHD_upgrade_action(g_steal_pointer(&call->upgrade), MHD_UPGRADE_ACTION_CLOSE);
    run_library(call->listener);
    g_clear_handle_id(&connection->reminder, g_source_remove);
    connection->reminder = g_timeout_add(RUN_EVERY_MS, run_library, call->listener);
}

static void hand_over(void *data, struct MHD_Connection *library, void *context, const char *early, size_t early_size,
                      MHD_socket plain_fd, struct MHD_UpgradeResponseHandle *upgrade) {
    LzHttpCall *call = data;
    LzHttpConnection *connection = call->connection;
    bool is_gone = connection->state == LZ_HTTP_CUT || (connection->has_stopped_sending && call->request.is_remote);
    int fd = early_size || is_gone || call->is_ended ? -1 : fcntl(plain_fd, F_DUPFD_CLOEXEC, 0);
    call->upgrade = upgrade;
    connection->plain_fd = plain_fd;
    if (fd < 0) {
        lz_http_cut(connection);
        lz_http_close_upgrade(call);
        return;
    }
    connection->state = LZ_HTTP_UPGRADED;
    lz_http_stop_timer(connection);
    call->on_upgraded(&call->request, fd);
}

struct MHD_Response *lz_http_make_upgrade(LzHttpCall *call) {
    lz_http_start_timer(call->connection);
    return MHD_create_response_for_upgrade(hand_over, call);
}

bool lz_http_upgrade(LzHttpRequest *request, const char *protocol, void (*on_upgraded)(LzHttpRequest *request, int fd),
                     GError **error) {
    LzHttpCall *call = lz_http_call_of(request);
    const char *wanted = lz_http_header(request, "Upgrade");
    if (!wanted || g_ascii_strcasecmp(wanted, protocol) != 0 || call->is_http_1_0)
        return lz_fail(error, -LZ_FAULT_REQUEST, "this needs HTTP/1.1, and the header 'Upgrade: %s'", protocol);
    call->answer = LZ_ANSWER_UPGRADE;
    call->status = MHD_HTTP_SWITCHING_PROTOCOLS;
    call->on_upgraded = on_upgraded;
    lz_http_set_header(request, "Upgrade", protocol);
    if (call->connection)
        lz_http_resume(call->connection);
    return true;
}
