/* Leaving HTTP for a stream in both directions. With TLS the library stays in between, behind a socket pair. */
#include "api/server.h"

#include <fcntl.h>

static void hand_over(void *data, struct MHD_Connection *library, void *context, const char *early, size_t early_size,
                      MHD_socket socket, struct MHD_UpgradeResponseHandle *upgrade) {
    LzHttpCall *call = data;
    /* The library closes its own. */
    int fd = early_size || call->is_ended ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (fd < 0) {
        lz_http_cut(call->connection);
        MHD_upgrade_action(upgrade, MHD_UPGRADE_ACTION_CLOSE);
        call->listener->has_resumed = true;
        return;
    }
    call->connection->state = LZ_HTTP_UPGRADED;
    call->upgrade = upgrade;
    lz_http_stop_timer(call->connection);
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
