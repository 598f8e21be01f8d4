/* sandbox create, ls, update, pause, resume and rm. */
#include "cli/remote.h"

static bool create(LzCall *call, GError **error) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "policy", lz_pairs_get(call->flags, "policy"));
    lz_writer_string(writer, "agent", lz_pairs_get(call->flags, "agent"));
    lz_writer_string(writer, "image", lz_pairs_get(call->flags, "image"));
    lz_writer_string(writer, "snapshot", lz_pairs_get(call->flags, "from"));
    const char *body = lz_remote_finish_request(call, writer, error);
    return body && lz_remote_create(call, "/v1/sandboxes", body, error);
}

const LzCommand lz_command_sandbox_create = {
    .name = "sandbox create",
    .usage = "[FLAGS]",
    .example = "--memory 256M --idle 5m",
    .summary = "Have the manager make a lasting sandbox, which keeps its files and processes, and print its id",
    .flags =
        (const LzFlag[]){
            {"policy", 'p', "NAME", "the policy, if not 'default'"},
            LZ_ROOT_FLAGS,
            {"workdir", 'w', "DIR", "where its commands start, if not where the policy says"},
            LZ_AGENT_FLAG,
            {"idle", 0, "DURATION", "how long it stays unused"},
            {"lifetime", 0, "DURATION", "how long it stays at most"},
            LZ_LIMIT_FLAGS,
            LZ_SOCKET_FLAG,
            {0},
        },
    .shared_flags = lz_place_flags,
    .run = create,
};

#define ROW "%-23s %-12s %-20s %-5s %-19.19s %s\n"

static bool print_sandboxes(const LzCall *call, const LzJson *sandboxes, GError **error) {
    bool is_quiet = lz_flag_is_on(call, "quiet");
    GString *text = g_string_new(NULL);
    if (!is_quiet)
        g_string_printf(text, ROW, "ID", "POLICY", "AGENT", "BUSY", "CREATED", "PAUSED");
    LZ_EACH_CHILD (sandbox, sandboxes)
        if (is_quiet)
            g_string_append_printf(text, "%s\n", lz_json_text(sandbox, "id"));
        else
            g_string_append_printf(text, ROW, lz_json_text(sandbox, "id"), lz_json_text(sandbox, "policy"),
                                   lz_json_text(sandbox, "agent"), lz_json_text(sandbox, "busy"),
                                   lz_json_text(sandbox, "created_at"), lz_json_text(sandbox, "paused"));
    return lz_print(g_string_free(text, false), error);
}

static bool list(LzCall *call, GError **error) {
    return lz_remote_list(call, "/v1/sandboxes", print_sandboxes, error);
}

const LzCommand lz_command_sandbox_ls = {
    .name = "sandbox ls",
    .usage = "[FLAGS]",
    .example = "--quiet",
    .summary = "List lasting sandboxes",
    .flags = (const LzFlag[]){LZ_FORMAT_FLAG, LZ_QUIET_FLAG, LZ_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .run = list,
};

static bool update(LzCall *call, GError **error) {
    const char *idle = lz_pairs_get(call->flags, "idle"), *lifetime = lz_pairs_get(call->flags, "lifetime");
    if (!idle && !lifetime)
        return lz_fail(error, 0, "nothing to change: give --idle or --lifetime");
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_object(writer, "limits");
    lz_writer_string(writer, "idle", idle);
    lz_writer_string(writer, "lifetime", lifetime);
    lz_writer_object_end(writer);
    lz_writer_object_end(writer);
    g_autofree char *body = lz_writer_finish(writer);
    return lz_remote_ask(call, "PATCH", lz_remote_route(call, *call->args.items, NULL, NULL), body, error);
}

const LzCommand lz_command_sandbox_update = {
    .name = "sandbox update",
    .usage = "[FLAGS] ID",
    .example = "--idle 30m 5c5fcd7e1bbb07ae",
    .summary = "Change how long a lasting sandbox stays, up to what its policy allows",
    .flags =
        (const LzFlag[]){
            {"idle", 0, "DURATION", "how long it stays unused, from now"},
            {"lifetime", 0, "DURATION", "how long it stays at most, from when it was made"},
            LZ_SOCKET_FLAG,
            {0},
        },
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = update,
};

static bool pause_sandbox(LzCall *call, GError **error) {
    return lz_remote_ask(call, "POST", lz_remote_route(call, *call->args.items, "pause", NULL), NULL, error);
}

const LzCommand lz_command_sandbox_pause = {
    .name = "sandbox pause",
    .usage = "[FLAGS] ID",
    .example = "5c5fcd7e1bbb07ae",
    .summary = "Freeze a lasting sandbox. It keeps its processes, and is booked at only what it holds",
    .flags = (const LzFlag[]){LZ_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = pause_sandbox,
};

static bool resume_sandbox(LzCall *call, GError **error) {
    return lz_remote_ask(call, "POST", lz_remote_route(call, *call->args.items, "resume", NULL), NULL, error);
}

const LzCommand lz_command_sandbox_resume = {
    .name = "sandbox resume",
    .usage = "[FLAGS] ID",
    .example = "5c5fcd7e1bbb07ae",
    .summary = "Let a paused sandbox go on, once the machine has room for it",
    .flags = (const LzFlag[]){LZ_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = resume_sandbox,
};

static bool remove_all(LzCall *call, GError **error) {
    LZ_EACH (id, call->args) {
        g_autoptr(GError) failure = NULL;
        if (!lz_remote_ask(call, "DELETE", lz_remote_route(call, *id, NULL, NULL), NULL, &failure) && !*error)
            *error = g_steal_pointer(&failure);
    }
    return !*error;
}

const LzCommand lz_command_sandbox_rm = {
    .name = "sandbox rm",
    .usage = "[FLAGS] ID...",
    .example = "5c5fcd7e1bbb07ae",
    .summary = "Remove lasting sandboxes",
    .flags = (const LzFlag[]){LZ_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = SIZE_MAX,
    .run = remove_all,
};
