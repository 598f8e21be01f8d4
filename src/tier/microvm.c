/* src/vm/main.c tells how lazaret-vm goes on from here. */
#include "policy/tiers.h"
#include "tier/engine.h"

#include <unistd.h>

#define BRIDGE "/dev/vm"
#define KERNEL "/kernel"
#define KVM "/dev/kvm"

static const char *number(const LzEngine *engine, int64_t value) {
    return lz_arena_printf(engine->arena, "%" G_GINT64_FORMAT, value);
}

static void list_args(LzEngine *engine) {
    const LzPolicy *policy = engine->policy;
    int64_t cpus = MIN((policy->limits.millicpus + 999) / 1000, 64);
    LzStrings args = LZ_STRINGS(BRIDGE, "--qemu", engine->program, "--kernel", KERNEL, "--root", LZ_GUEST, "--memory",
                                number(engine, policy->limits.memory), "--cpus", number(engine, cpus));
    engine->args = lz_strings_join(engine->arena, engine->args, args);
    LZ_EACH (mount, policy->mounts)
        if (mount->writable)
            engine->args = lz_strings_join(engine->arena, engine->args, LZ_STRINGS("--writable", mount->target));
    if (policy->engines.emulate)
        lz_list_append(engine->arena, engine->args, "--emulate");
    if (lz_policy_may_connect(policy))
        lz_list_append(engine->arena, engine->args, "--network");
    if (lz_policy_has_writable_mount(policy))
        lz_list_append(engine->arena, engine->args, "--no-set-id");
    engine->args = lz_strings_join(engine->arena, engine->args, lz_engine_guest_command(engine, cpus));
}

bool lz_microvm_plan(LzEngine *engine, GError **error) {
    const LzPolicyEngines *settings = &engine->policy->engines;
    const char *kernel =
        settings->kernel ? settings->kernel : lz_arena_printf(engine->arena, "%s/microvm", engine->data);
    if (access(kernel, F_OK) < 0)
        return lz_fail(error, 0,
                       "there is no guest kernel in '%s'; run lazaret-prepare-microvm, or name one in engines.kernel",
                       kernel);
    if (!settings->emulate && access(KVM, F_OK) < 0)
        return lz_fail(error, 0,
                       "this machine has no " KVM
                       "; 'engines: {emulate: true}' runs it in software, slowly and less safely");
    engine->device = settings->emulate ? NULL : KVM;
    lz_list_append(engine->arena, engine->binds,
                   ((LzPair){lz_arena_keep(engine->arena, g_canonicalize_filename(kernel, NULL)), KERNEL}));
    list_args(engine);
    return lz_engine_bind_own(engine, "lazaret-vm", BRIDGE, error);
}
