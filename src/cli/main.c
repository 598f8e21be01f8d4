/* lazaret. An OCI caller's containers get no policy. */
#include "cli/options.h"

static bool create(const LzCall *call, LzContainer *container, const LzOptions *options, LzAttachment *out,
                   GError **error) {
    const LzBundle *bundle = lz_bundle_read(container, options, error);
    if (bundle && lz_pairs_get(bundle->config.annotations, LZ_POLICY_ANNOTATION))
        return lz_fail(error, 0,
                       "annotations: " LZ_POLICY_ANNOTATION " names a policy, which only lazaret-agent applies");
    return bundle && lz_runtime_create(container, bundle, options, out, error);
}

static bool check_plain(LzContainer *container, GError **error) {
    return !container->state.guarded
        || lz_fail(error, 0, "container '%s' has a policy, which only lazaret-agent applies", container->id);
}

static bool exec(LzContainer *container, const LzProcess *process, const LzOptions *options, LzAttachment *out,
                 GError **error) {
    return check_plain(container, error) && lz_runtime_exec(container, process, options, out, error);
}

static bool before_update(LzContainer *container, LzResources *resources, GError **error) {
    return check_plain(container, error);
}

int main(int argc, char **argv) {
    return lz_cli_main(&lz_command_global, &(LzDriver){create, exec, check_plain, before_update}, argc, argv);
}
