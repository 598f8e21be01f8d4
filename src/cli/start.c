#include "cli/command.h"
#include "runtime/runtime.h"

static bool run(LzCall *call, GError **error) {
    g_autoptr(LzContainer) container = lz_container_find(call->root, call->args.items[0], error);
    return container && lz_runtime_start(container, error);
}

const LzCommand lz_command_start = {
    .name = "start",
    .usage = "ID",
    .summary = "Run the program of a created container",
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
