/* lazaret-manager: the commands that need the daemon, which the other two programs pass on to it. */
#include "cli/options.h"

int main(int argc, char **argv) {
    LzCommand global = lz_command_global;
    global.commands = (const LzCommand *const[]){&lz_command_serve, &lz_command_mcp, NULL};
    return lz_cli_main(&global, &(LzDriver){0}, argc, argv);
}
