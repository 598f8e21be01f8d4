#include "cli/remote.h"
#include "events/question.h"

#define ROUTE "/v1/approvals"

static const char *route_of(const LzCall *call, const char *id) {
    return lz_arena_printf(call->arena, ROUTE "/%s",
                           (char *) lz_arena_keep(call->arena, g_uri_escape_string(id, NULL, false)));
}

static bool print_questions(const LzCall *call, const LzJson *json, GError **error) {
    bool is_quiet = lz_flag_is_on(call, "quiet");
    const char *id = *call->args.items;
    for (const LzJson *each = id ? json : json->first; each; each = each->next)
        if (!lz_print(is_quiet ? g_strconcat(lz_json_text(each, "id"), "\n", NULL) : lz_question_format(each), error))
            return false;
    return true;
}

static bool list(LzCall *call, GError **error) {
    const char *id = *call->args.items;
    return lz_remote_list(call, id ? route_of(call, id) : ROUTE, print_questions, error);
}

static bool decide(LzCall *call, const char *body, GError **error) {
    return lz_remote_ask(call, "POST", route_of(call, *call->args.items), body, error);
}

static bool allow(LzCall *call, GError **error) {
    return decide(call,
                  lz_flag_is_on(call, "sandbox") ? "{\"decision\": \"allow\", \"scope\": \"sandbox\"}"
                                                 : "{\"decision\": \"allow\"}",
                  error);
}

static bool deny(LzCall *call, GError **error) {
    return decide(call, "{\"decision\": \"deny\"}", error);
}

static const LzCommand command_ls = {
    .name = "approvals ls",
    .usage = "[FLAGS] [ID]",
    .example = "",
    .summary = "Show what waits for a decision, in full",
    .flags = (const LzFlag[]){LZ_FORMAT_FLAG, LZ_QUIET_FLAG, LZ_ADMIN_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .max_args = 1,
    .run = list,
};

static const LzCommand command_allow = {
    .name = "approvals allow",
    .usage = "[FLAGS] ID",
    .example = "9a6c9f61f2d14962",
    .summary = "Let a command run, or one connection through",
    .flags = (const LzFlag[]){{"sandbox", 0, NULL, "let all its sandbox's connections to that host and port through"},
                              LZ_ADMIN_SOCKET_FLAG,
                              {0}},
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = allow,
};

static const LzCommand command_deny = {
    .name = "approvals deny",
    .usage = "[FLAGS] ID",
    .example = "9a6c9f61f2d14962",
    .summary = "Refuse a command, or a sandbox's connections to a host and port",
    .flags = (const LzFlag[]){LZ_ADMIN_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = deny,
};

const LzCommand lz_command_approvals = {
    .name = "approvals",
    .usage = "COMMAND [FLAGS] [ARGUMENTS]",
    .example = "ls",
    .summary = "See and decide on the commands and connections that wait for a person",
    .commands = (const LzCommand *const[]){&command_ls, &command_allow, &command_deny, NULL},
    .flags = (const LzFlag[]){LZ_ADMIN_SOCKET_FLAG, {0}},
    .shared_flags = lz_place_flags,
    .passes_rest = true,
};
