/* lazaret-agent: the same as lazaret, but with a policy for every container of an OCI caller. */
#include "cli/options.h"
#include "cli/places.h"

static bool create(const LzCall *call, LzContainer *container, const LzOptions *options, LzAttachment *out,
                   GError **error) {
    LzPlaces places = lz_places_read(call);
    return lz_agent_create(&places, container, options, out, error);
}

int main(int argc, char **argv) {
    LzDriver driver = {create, lz_agent_exec, lz_agent_before_start, lz_agent_before_update};
    return lz_cli_main(&lz_command_global, &driver, argc, argv);
}
