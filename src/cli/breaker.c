/* With a manager these ask it. Without one they use the data directory, as on a node. */
#include "events/breaker.h"
#include "base/fd.h"
#include "base/log.h"
#include "cli/remote.h"

#include <sys/socket.h>

#define ROUTE "/v1/breakers"
#define ROW "%-32s %-10s %-9s %-13s %s\n"

static bool is_for_manager(const LzCall *call) {
    lz_autofd int fd = -1;
    return lz_flag_text(call, "admin-socket")
        || (!lz_flag_text(call, "data") && lz_fd_connect(lz_places_find_socket(call, true), SOCK_STREAM, &fd, NULL));
}

static const char *read_list(const LzCall *call, GError **error) {
    const char *data = lz_places_read(call).data;
    lz_autofd int data_fd = open(data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (data_fd < 0 && errno != ENOENT)
        return lz_error_set(error, errno, "open '%s'", data), NULL;
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_breakers_write(lz_breakers_list(call->arena, data_fd), NULL, writer);
    return lz_arena_keep(call->arena, lz_writer_finish(writer));
}

static bool list(LzCall *call, GError **error) {
    bool wants_json = false;
    if (!lz_flag_wants_json(call, &wants_json, error))
        return false;
    const char *json = is_for_manager(call) ? lz_remote_ask(call, "GET", ROUTE, NULL, error) : read_list(call, error);
    const LzJson *breakers = json ? lz_remote_parse(call, json, error) : NULL;
    if (!breakers || wants_json)
        return breakers && lz_print_json(g_strdup(json), error);
    GString *text = g_string_new(NULL);
    g_string_printf(text, ROW, "AGENT", "STATE", "FAILURES", "CAUSE", "RETRY AFTER");
    LZ_EACH_CHILD (breaker, breakers) {
        g_autofree char *agent = lz_log_escape(lz_json_text(breaker, "agent"));
        g_autofree char *wait = g_strconcat(lz_json_text(breaker, "retry_after"), "s", NULL);
        g_string_append_printf(text, ROW, agent, lz_json_text(breaker, "state"), lz_json_text(breaker, "failures"),
                               lz_json_text(breaker, "cause"), wait);
    }
    return lz_print(g_string_free(text, false), error);
}

static bool reset(LzCall *call, GError **error) {
    const char *data = lz_places_read(call).data, *name = *call->args.items;
    if (is_for_manager(call)) {
        g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
        return lz_remote_ask(call, "DELETE", lz_arena_printf(call->arena, ROUTE "/%s", escaped), NULL, error);
    }
    lz_autofd int data_fd = open(data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (data_fd < 0)
        return lz_fail(error, errno, "open '%s'", data);
    const char *agent = lz_breakers_find(call->arena, data_fd, name, error);
    return agent && lz_breakers_reset(data_fd, agent, lz_arena_printf(call->arena, "uid:%u", getuid()), error);
}

static const LzCommand command_ls = {
    .name = "breaker ls",
    .usage = "[FLAGS]",
    .example = "",
    .summary = "List the breakers that are open, or have counted something",
    .flags = (const LzFlag[]){LZ_FORMAT_FLAG, LZ_ADMIN_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .run = list,
};

static const LzCommand command_reset = {
    .name = "breaker reset",
    .usage = "[FLAGS] AGENT",
    .example = "uid:1000/coder",
    .summary = "Close an agent's or a namespace's breaker, and forget what it has counted",
    .flags = (const LzFlag[]){LZ_ADMIN_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = reset,
};

const LzCommand lz_command_breaker = {
    .name = "breaker",
    .usage = "COMMAND [FLAGS] [ARGUMENTS]",
    .example = "ls",
    .summary = "Show or clear the circuit breakers that stop misbehaving agents",
    .commands = (const LzCommand *const[]){&command_ls, &command_reset, NULL},
    .flags = (const LzFlag[]){LZ_ADMIN_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .passes_rest = true,
};
