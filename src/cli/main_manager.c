/* lazaret-manager: the commands that need libsoup, which the other two programs pass on to it. */
#include "cli/remote.h"

int main(int argc, char **argv) {
    LzCommand global = lz_command_global, sandbox = lz_command_sandbox;
    sandbox.commands =
        (const LzCommand *const[]){&lz_command_sandbox_create, &lz_command_sandbox_exec, &lz_command_sandbox_cp,
                                   &lz_command_sandbox_ls,     &lz_command_sandbox_rm,   NULL};
    global.commands = (const LzCommand *const[]){&lz_command_serve, &lz_command_mcp, &sandbox, NULL};
    return lz_cli_main(&global, NULL, argc, argv);
}
