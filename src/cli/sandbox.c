#include "cli/places.h"
#include "events/store.h"

#include <string.h>
#include <unistd.h>

static bool why(LzCall *call, GError **error) {
    const char *id = call->args.items[0], *scheme = strstr(id, "://"); /* As kubectl shows it. */
    LzVerdict verdict;
    return lz_store_find(call->arena, lz_places_read(call).data, scheme ? scheme + strlen("://") : id, &verdict, error)
        && lz_print(lz_verdict_format(&verdict), error);
}

static const LzCommand command_why = {
    .name = "sandbox why",
    .usage = "[FLAGS] ID",
    .example = "5c5f",
    .summary = "Print the verdict of a sandbox or a container; the start of its id will do",
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = why,
};

static const LzCommand command_trace = {
    .name = "sandbox trace",
    .summary = "Show a sandbox's programs, connections and denied calls as they happen",
    .program = "lazaret-observer",
};

#define MANAGERS(word, text)                                                                                           \
    &(const LzCommand) {                                                                                               \
        .name = "sandbox " word, .summary = (text), .program = "lazaret-manager"                                       \
    }

const LzCommand lz_command_sandbox = {
    .name = "sandbox",
    .usage = "COMMAND [FLAGS] [ARGUMENTS]",
    .example = "run --timeout 30s -- date",
    .summary = LZ_SANDBOX_SUMMARY,
    .commands = (const LzCommand *const[]){MANAGERS("create", LZ_CREATE_SUMMARY),
                                           MANAGERS("exec", LZ_EXEC_SUMMARY), MANAGERS("cp", LZ_CP_SUMMARY),
                                           MANAGERS("ls", LZ_LS_SUMMARY), &command_why, MANAGERS("rm", LZ_RM_SUMMARY),
                                           &command_trace, NULL},
    .shared_flags = lz_place_flags,
    .passes_rest = true,
};
