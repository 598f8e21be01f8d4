/* lazaret-agent: the runtime with a policy for every container, and the commands that lazaret passes on to it. */
#include "cli/options.h"
#include "cli/remote.h"

static bool create(const LzCall *call, LzContainer *container, const LzOptions *options, LzAttachment *out,
                   GError **error) {
    LzPlaces places = lz_places_read(call);
    return lz_agent_create(&places, container, options, out, error);
}

int main(int argc, char **argv) {
    LzCommand global = lz_command_global;
    global.commands = (const LzCommand *const[]){&lz_command_sandbox,
                                                 &lz_command_serve_elsewhere,
                                                 &lz_command_mcp_elsewhere,
                                                 &lz_command_approvals,
                                                 &lz_command_breaker,
                                                 &lz_command_policy,
                                                 &lz_command_doctor,
                                                 LZ_OCI_COMMANDS,
                                                 NULL};
    return lz_cli_main(&global, &(LzDriver){create, lz_agent_exec, lz_agent_before_start, lz_agent_before_update}, argc,
                       argv);
}
