#include "cli/places.h"
#include "events/store.h"

#include <string.h>

static bool why(LzCall *call, GError **error) {
    const char *id = call->args.items[0], *scheme = strstr(id, "://"); /* As kubectl shows it. */
    LzVerdict verdict;
    return lz_store_get(call->arena, lz_places_read(call).data, scheme ? scheme + strlen("://") : id, &verdict, error)
        && lz_print(lz_verdict_format(&verdict), error);
}

static const LzCommand command_why = {
    .name = "sandbox why",
    .usage = "[FLAGS] ID",
    .summary = "Print the verdict of a sandbox or a container; the start of its id will do",
    .shared_flags = lz_place_flags,
    .min_args = 1,
    .max_args = 1,
    .run = why,
};

const LzCommand lz_command_sandbox = {
    .name = "sandbox",
    .usage = "COMMAND [FLAGS] [ARGUMENTS]",
    .summary = LZ_SANDBOX_SUMMARY,
    .commands = (const LzCommand *const[]){&lz_command_sandbox_run, &command_why, NULL},
    .shared_flags = lz_place_flags,
    .passes_rest = true,
};
