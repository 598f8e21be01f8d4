#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "cgroup/cgroup.h"
#include "cli/places.h"
#include "linux/labels.h"
#include "linux/landlock_rules.h"
#include "linux/self.h"
#include "linux/syscall_filter.h"
#include "linux/userns.h"
#include "policy/tiers.h"
#include "sandbox/lease.h"
#include "sandbox/terms.h"
#include "sandbox/userns_permit.h"
#include "tier/engine.h"

#include <string.h>

/* Each says what it found, or fails with what is wrong. */
typedef bool Check(const LzCall *call, const char **out_found, GError **error);

static bool check_kernel(const LzCall *call, const char **out_found, GError **error) {
    *out_found = "Linux 5.12 or newer";
    return lz_self_check_kernel(error);
}

/* Root's run also loads the profile for ordinary users. It comes before check_userns(), which may need it. */
static bool check_restriction(const LzCall *call, const char **out_found, GError **error) {
    if (!lz_apparmor_restricts_userns()) {
        *out_found = "AppArmor does not restrict user namespaces";
        return true;
    }
    *out_found = "kernel." LZ_USERNS_RESTRICTION " is set, and a profile lifts it for lazaret";
    return lz_userns_permit_obtain(error);
}

static bool check_userns(const LzCall *call, const char **out_found, GError **error) {
    LzIdPool pool = {0};
    lz_autofd int fd = -1;
    if (!lz_lease_find_pool(&pool, error))
        return false;
    *out_found = lz_arena_printf(call->arena, "%u host ids from %u up", pool.count, pool.first_uid);
    return lz_userns_new((LzIdMap){&(LzIdRange){LZ_SANDBOX_ID, pool.first_uid, 1}, 1},
                         (LzIdMap){&(LzIdRange){LZ_SANDBOX_ID, pool.first_gid, 1}, 1}, &fd, error);
}

static bool check_cgroup(const LzCall *call, const char **out_found, GError **error) {
    static const char *const needed[] = {"memory", "cpu", "pids"};
    LzCgroupRequest request = {
        .id = "lazaret-doctor", .rootless = lz_self_is_rootless(), .systemd = lz_cgroup_belongs_to_systemd()};
    LzCgroup cgroup;
    if (!lz_cgroup_plan(call->arena, &request, &cgroup, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        if (!lz_cgroup_offers(&cgroup, needed[i]))
            return lz_fail(error, 0, "this user can make no cgroup with the %s controller", needed[i]);
    *out_found = lz_arena_printf(call->arena, "v%d%s, with memory, cpu and pids", cgroup.v2 ? 2 : 1,
                                 request.systemd ? " through systemd" : "");
    return true;
}

static bool check_seccomp(const LzCall *call, const char **out_found, GError **error) {
    *out_found = "filters with a listener";
    return lz_filter_flag_supported(SECCOMP_FILTER_FLAG_NEW_LISTENER) || lz_fail(error, 0, "the kernel has no filters");
}

static bool check_landlock(const LzCall *call, const char **out_found, GError **error) {
    *out_found = "enabled";
    return lz_landlock_is_usable() || lz_fail(error, 0, "not enabled, or older than Linux 5.19");
}

static bool check_apparmor(const LzCall *call, const char **out_found, GError **error) {
    *out_found = "lazaret-default and lazaret-browser are loaded";
    return (lz_apparmor_is_on() || lz_fail(error, 0, "not enabled"))
        && lz_terms_load_profile("lazaret-default", true, error)
        && lz_terms_load_profile("lazaret-browser", true, error);
}

static bool check_images(const LzCall *call, const char **out_found, GError **error) {
    g_autofree char *skopeo = g_find_program_in_path("skopeo");
    *out_found = "skopeo";
    return skopeo || lz_fail(error, 0, "skopeo is not in PATH");
}

static bool run_sandbox(const LzCall *call, LzStrings words, GError **error) {
    g_autofree char *agent = lz_self_sibling("lazaret-agent", error);
    LzPlaces places = lz_places_read(call);
    LzStrings argv =
        LZ_STRINGS(agent, "--root", call->root, "--data", places.data, "--policies", places.policies, "sandbox", "run");
    return agent
        && lz_process_run(&(LzProgram){.path = agent, .argv = lz_strings_join(call->arena, argv, words).items}, NULL,
                          error);
}

static bool check_sandbox(const LzCall *call, const char **out_found, GError **error) {
    *out_found = "'true' ran under the default policy";
    return run_sandbox(call, LZ_STRINGS("--tier=process", "true"), error);
}

static bool check_disk(const LzCall *call, const char **out_found, GError **error) {
    *out_found = "'true' ran under the policy 'dev'";
    return run_sandbox(call, LZ_STRINGS("--policy=dev", "--tier=process", "--disk=8M", "true"), error);
}

static bool check_egress(const LzCall *call, const char **out_found, GError **error) {
    *out_found = "the proxy started";
    return run_sandbox(call, LZ_STRINGS("--tier=process", "--allow=doctor.invalid:443", "true"), error);
}

/* Before a run, since one that failed for want of it would count in the journal, and so in the alerts. */
static bool find_engine(const LzCall *call, LzTier tier, LzPolicy *out_policy, GError **error) {
    if (!lz_places_open_policy(call, NULL, out_policy, error))
        return false;
    out_policy->tier = tier;
    return lz_engine_plan(&(LzEngine){call->arena, out_policy, .data = lz_places_read(call).data}, error);
}

static bool check_gvisor(const LzCall *call, const char **out_found, GError **error) {
    LzPolicy policy;
    *out_found = "'true' ran in it";
    return find_engine(call, LZ_TIER_GVISOR, &policy, error)
        && run_sandbox(call, LZ_STRINGS("--tier=gvisor", "true"), error);
}

static bool check_microvm(const LzCall *call, const char **out_found, GError **error) {
    LzPolicy policy;
    if (!find_engine(call, LZ_TIER_MICROVM, &policy, error))
        return false;
    *out_found = policy.engines.emulate ? "'true' ran in it, emulated" : "'true' ran in it, with KVM";
    return run_sandbox(call, LZ_STRINGS("--tier=microvm", "true"), error);
}

static bool check_wasm(const LzCall *call, const char **out_found, GError **error) {
    /* (module (import "wasi_snapshot_preview1" "sched_yield" (func (result i32))) (memory (export "memory") 1)
     *         (func (export "_start"))) */
    static const char module[] = "\0asm\1\0\0\0\1\10\2`\0\1\177`\0\0\2&\1\26wasi_snapshot_preview1\13sched_yield\0\0"
                                 "\3\2\1\1\5\3\1\0\1\7\23\2\6memory\2\0\6_start\0\1\n\4\1\2\0\13";
    const char *data = lz_places_read(call).data, *path = lz_arena_printf(call->arena, "%s/doctor.wasm", data);
    LzPolicy policy;
    *out_found = "an empty module ran in it";
    bool ran = find_engine(call, LZ_TIER_WASM, &policy, error)
        && lz_file_publish(AT_FDCWD, path, module, sizeof module - 1, 0644, error)
        && run_sandbox(call, LZ_STRINGS("--tier=wasm", "--in", path, "doctor.wasm"), error);
    unlink(path);
    return ran;
}

static const struct {
    const char *name;
    Check *check;
    bool needed;
    const char *fix;
} checks[] = {
    {"kernel", check_kernel, true, "upgrade the kernel"},
    {"unshare", check_restriction, false,
     "gVisor, the policy 'browser' and ordinary users need the profile " LZ_USERNS_PROFILE
     ": install the package apparmor, run this as root, and see UBUNTU in lazaret-install(7)"},
    {"userns", check_userns, true,
     "set the sysctl user.max_user_namespaces above 0; an ordinary user also needs the package uidmap, and ids in "
     "/etc/subuid and /etc/subgid"},
    {"cgroup", check_cgroup, true,
     "run as root, or on cgroup v2 in a systemd login whose user@.service has Delegate=cpu memory pids"},
    {"seccomp", check_seccomp, true, "use a kernel with CONFIG_SECCOMP_FILTER"},
    {"landlock", check_landlock, false, "add landlock to lsm= on the kernel's command line"},
    {"apparmor", check_apparmor, false,
     "add apparmor to lsm= on the kernel's command line, install the package apparmor, and run this as root"},
    {"images", check_images, false, "for images, install the package skopeo"},
    {"sandbox", check_sandbox, true, "mend what is named above"},
    {"disk", check_disk, false,
     "for writable roots and snapshots, run as root on Linux 5.19 or later, with overlayfs, ext4, loop devices and the package e2fsprogs"},
    {"egress", check_egress, false,
     "for egress rules and lazaret-agent, use a kernel with nftables, NAT and conntrack"},
    {"gvisor", check_gvisor, false, "install runsc of 2024 or later, which Debian 12 has in its backports"},
    {"microvm", check_microvm, false, "install the package qemu-system-x86, and run lazaret-prepare-microvm"},
    {"wasm", check_wasm, false, "install Wasmer 7 or later"},
};

static bool run(LzCall *call, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_autoptr(GError) fault = NULL;
        const char *found = NULL;
        bool good = checks[i].check(call, &found, &fault);
        const char *mark = good ? "ok" : checks[i].needed ? "FAILED" : "absent";
        g_autofree char *text = lz_log_escape(good ? found : fault->message);
        if (!lz_print(g_strdup_printf("%-9s %-7s %s\n", checks[i].name, mark, text), error)
            || (!good && !lz_print(g_strdup_printf("%-9s %-7s %s\n", "", "fix:", checks[i].fix), error)))
            return false;
        call->exit_status |= !good && checks[i].needed;
        if (!good && checks[i].check == check_sandbox) /* The others run one too, and their advice would mislead. */
            break;
    }
    return true;
}

const LzCommand lz_command_doctor = {
    .name = "doctor",
    .usage = "[FLAGS]",
    .example = "",
    .summary = "Say what this machine can enforce, and how to fix what it cannot",
    .shared_flags = lz_place_flags,
    .run = run,
};
