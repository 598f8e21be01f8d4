#include "cli/remote.h"
#include "events/store.h"
#include "supervisor/launcher.h"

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

static bool serve_as_launcher(LzCall *call, GError **error) {
    return lz_launcher_serve(call->root, lz_places_read(call).data, error);
}

/* For the manager, and so without a summary. */
static const LzCommand command_launcher = {.name = "sandbox launcher", .usage = "", .run = serve_as_launcher};

static const LzCommand command_trace = {
    .name = "sandbox trace",
    .summary = "Show a sandbox's programs, connections and denied calls as they happen",
    .program = "lazaret-observer",
};

const LzCommand lz_command_sandbox = {
    .name = "sandbox",
    .usage = "COMMAND [FLAGS] [ARGUMENTS]",
    .example = "run --timeout 30s -- date",
    .summary = "Run a command in a sandbox, and say how it went",
    .commands =
        (const LzCommand *const[]){
            &lz_command_sandbox_run,
            &lz_command_sandbox_create,
            &lz_command_sandbox_exec,
            &lz_command_sandbox_ps,
            &lz_command_sandbox_logs,
            &lz_command_sandbox_send,
            &lz_command_sandbox_wait,
            &lz_command_sandbox_kill,
            &lz_command_sandbox_cp,
            &lz_command_sandbox_forward,
            &lz_command_sandbox_ls,
            &lz_command_sandbox_update,
            &lz_command_sandbox_pause,
            &lz_command_sandbox_resume,
            &lz_command_sandbox_snapshot,
            &lz_command_sandbox_rm,
            &command_why,
            &command_trace,
            &command_launcher,
            NULL,
        },
    .shared_flags = lz_place_flags,
    .passes_rest = true,
};
