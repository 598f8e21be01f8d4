/* The filters are compiled and chained as the runtime does it, and then run on every ABI. */
#include "policy/calls.h"
#include "base/text.h"
#include "linux/evaluate.h"
#include "policy/sample.h"

#include <fcntl.h>
#include <linux/keyctl.h>
#include <linux/net.h>
#include <linux/netlink.h>
#include <seccomp.h>
#include <sys/socket.h>

enum { X32 = 0x40000000, NUMBERS = 600 };
#define UPPER_HALF (UINT64_C(0xffffffff) << 32)

#if defined(__x86_64__)
static const uint32_t abis[] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_X32};
#define ALL_ABIS "'SCMP_ARCH_X86_64', 'SCMP_ARCH_X86', 'SCMP_ARCH_X32'"
#elif defined(__aarch64__)
static const uint32_t abis[] = {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM};
#define ALL_ABIS "'SCMP_ARCH_AARCH64', 'SCMP_ARCH_ARM'"
#else
static const uint32_t abis[] = {SCMP_ARCH_NATIVE};
#define ALL_ABIS ""
#endif

static const char *const profiles[] = {"default", "strict", "browser", "allow-all"};
static uint32_t profile;
static LzFilter filter, chain; /* The first is the second, fused. */

static void compile(const char *name) {
    LzPolicy policy = policy_of(format("syscalls: %s", name));
    LzExtras extras = {0};
    profile = lz_calls_profile(&policy) | LZ_CALLS_NO_SET_ID;
    if (profile & LZ_CALLS_INSTALLED)
        assert_ok(lz_policy_set_profile(
            arena, &policy, test_json("{'defaultAction': 'SCMP_ACT_ALLOW', 'architectures': [" ALL_ABIS "]}"), &error));
    lz_calls_add_filters(arena, &policy, LZ_CALLS_NO_SET_ID, &extras);
    for (size_t i = extras.filters.count; i-- > 0;) {
        LzFilter earlier;
        assert_ok(lz_filter_get(arena, extras.filters.items[i], AT_FDCWD, &earlier, &error));
        assert_ok(lz_filter_chain(arena, earlier, chain, &chain, &error));
    }
    assert_ok(lz_filter_prepend(arena, extras.filters, AT_FDCWD, &filter, &error));
}

typedef struct {
    struct seccomp_data data;
    const char *name; /* As the warden finds it. */
} Call;

/* By number, because libseccomp turns some names into socketcall. */
static GArray *list_calls(void) {
    GArray *calls = g_array_new(true, true, sizeof(Call));
    for (size_t i = 0; i < G_N_ELEMENTS(abis); i++)
        for (int number = 0; number < NUMBERS; number++) {
            Call call = {.data = {.nr = number, .arch = abis[i] ? abis[i] : seccomp_arch_native()}};
            if (abis[i] == SCMP_ARCH_X32)
                call.data = (struct seccomp_data){.nr = number | X32, .arch = SCMP_ARCH_X86_64};
            char *name = lz_filter_name_call(&call.data);
            call.name = name ? keep(name) : "unknown";
            g_array_append_val(calls, call);
        }
    return calls;
}
#define EACH_CALL(call)                                                                                                \
    for (const Call *(call) = lz_arena_keep(arena, g_array_free(list_calls(), false)); (call)->name; (call)++)

static uint32_t decide(const Call *call, const uint64_t args[6], unsigned *args_read) {
    struct seccomp_data data = call->data;
    memcpy(data.args, args, sizeof data.args);
    return bpf_run(filter, &data, args_read);
}

/* In the words of the table below. */
static const char *outcome(const Call *call, const uint64_t args[6]) {
    uint32_t action = decide(call, args, &(unsigned){0});
    const LzCallRule *rule = lz_calls_classify(profile, call->name, args);
    if ((action == SECCOMP_RET_USER_NOTIF) != !!rule)
        ck_abort_msg("%s(%#llx, %#llx, %#llx) on ABI %#x gets %#x, and the warden has %s rule for it", call->name,
                     (unsigned long long) args[0], (unsigned long long) args[1], (unsigned long long) args[2],
                     call->data.arch, action, rule ? "a" : "no");
    if (rule)
        return rule->class == LZ_CALL_ESCAPE ? "escape" : "denied";
    if ((action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO)
        return strerrorname_np((int) (action & SECCOMP_RET_DATA));
    return action == SECCOMP_RET_ALLOW ? "ok" : "killed";
}

/* Small numbers and single bits first, as families, commands and flags are. */
static void try_arguments(const Call *call) {
    static const uint64_t seconds[] = {0, SOCK_STREAM, SOCK_RAW | SOCK_CLOEXEC, SOCK_PACKET, S_IFCHR | 0600, S_IFBLK};
    static const uint64_t thirds[] = {0, NETLINK_NETFILTER, NETLINK_AUDIT, S_IFCHR, S_IFBLK | 0600, S_IFIFO};
    for (uint64_t first = 0; first <= UINT32_MAX; first += first < 64 ? 1 : first)
        for (size_t i = 0; i < G_N_ELEMENTS(seconds) * G_N_ELEMENTS(thirds); i++) {
            uint64_t second = seconds[i / G_N_ELEMENTS(thirds)], third = thirds[i % G_N_ELEMENTS(thirds)];
            const char *plain = outcome(call, (uint64_t[6]){first, second, third});
            if (!g_str_equal(plain,
                             outcome(call, (uint64_t[6]){first | UPPER_HALF, second | UPPER_HALF, third | UPPER_HALF})))
                ck_abort_msg("%s on ABI %#x depends on bits that the kernel ignores", call->name, call->data.arch);
        }
}

static bool has_a_row(const char *name) {
    for (const LzCallRule *rule = lz_call_rules; rule->names; rule++)
        if (rule->tests[0].how != LZ_ARG_ANY && lz_text_has_word(rule->names, ' ', name))
            return true;
    return false;
}

TEST_EACH(listener_hears_of_just_the_calls_that_the_warden_knows, profiles) {
    compile(profiles[_i]);
    EACH_CALL(call) {
        unsigned args_read = 0;
        decide(call, (uint64_t[6]){0}, &args_read);
        outcome(call, (uint64_t[6]){0});
        if (args_read || has_a_row(call->name))
            try_arguments(call);
    }
}

/* Written apart from src/policy/calls_denied.c, so that a row cannot go missing from there unnoticed. */
static const struct {
    const char *names;
    uint64_t args[6];
    const char *outcomes; /* Under each of profiles, or under all. */
} expected[] = {
    {"mount umount umount2 pivot_root fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr setns keyctl "
     "add_key request_key bpf userfaultfd init_module finit_module delete_module kexec_load kexec_file_load "
     "open_by_handle_at open_tree_attr",
     {0},
     "escape"},
    {"keyctl", {KEYCTL_GET_PERSISTENT}, "denied"},
    {"keyctl", {KEYCTL_READ}, "escape"},
    {"socket", {AF_PACKET, SOCK_RAW}, "escape"},
    {"socket socketpair", {AF_ALG, SOCK_SEQPACKET}, "EAFNOSUPPORT"},
    {"socket", {AF_VSOCK, SOCK_STREAM}, "escape"},
    {"socket", {AF_INET, SOCK_PACKET | SOCK_CLOEXEC}, "escape"},
    {"socket", {AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER}, "escape"},
    {"socketcall", {SYS_SOCKET}, "denied"},
    {"socketcall", {SYS_SOCKETPAIR}, "denied"},
    {"socketcall", {SYS_SEND}, "ok"},
    {"socket", {AF_INET6, SOCK_RAW}, "denied denied denied ok"},
    {"socket", {AF_NETLINK, SOCK_RAW, NETLINK_ROUTE}, "ok EAFNOSUPPORT ok ok"},
    {"socket", {AF_NETLINK, SOCK_RAW, NETLINK_AUDIT}, "EAFNOSUPPORT EAFNOSUPPORT EAFNOSUPPORT ok"},
    {"socket socketpair", {AF_TIPC, SOCK_STREAM}, "EAFNOSUPPORT EAFNOSUPPORT EAFNOSUPPORT ok"},
    {"socket socketpair", {AF_UNIX, SOCK_STREAM}, "ok"},
    {"socket", {AF_INET, SOCK_STREAM | SOCK_NONBLOCK}, "ok"},
    {"clone", {CLONE_VM | CLONE_THREAD | CLONE_SIGHAND}, "ok"},
    {"clone unshare", {CLONE_NEWUSER}, "denied denied ok ok"},
    {"clone unshare", {CLONE_NEWUSER | CLONE_NEWNS}, "denied denied denied ok"},
    {"chroot", {0}, "denied denied ok ok"},
    {"mknodat", {0, 0, S_IFBLK | 0600}, "denied denied denied ok"},
    {"mknodat", {0, 0, S_IFIFO | 0600}, "ok"},
    {"chmod fchmod creat mknod", {0, S_ISUID}, "denied"},
    {"chmod fchmod creat mknod", {0, S_ISGID | 0755}, "denied"},
    {"chmod fchmod creat mknod", {0, S_ISVTX | 0777}, "ok"},
    {"fchmodat mknodat", {0, 0, S_ISUID}, "denied"},
    {"fchmodat mknodat", {0, 0, S_ISGID | 0755}, "denied"},
    {"fchmodat mknodat", {0, 0, S_ISVTX | 0777}, "ok"},
    {"open", {0, O_WRONLY | O_CREAT, S_ISUID}, "denied"},
    {"open", {0, O_WRONLY | O_TMPFILE, S_ISGID}, "denied"},
    {"open", {0, O_DIRECTORY, UINT32_MAX}, "ok"},
    {"openat", {0, 0, O_WRONLY | O_CREAT, S_ISGID}, "denied"},
    {"openat", {0, 0, O_WRONLY | O_TMPFILE, S_ISUID}, "denied"},
    {"openat", {0, 0, O_WRONLY | O_CREAT, 0777}, "ok"},
    {"openat", {0, 0, O_DIRECTORY, UINT32_MAX}, "ok"},
    {"perf_event_open reboot", {0}, "denied denied denied ok"},
    {"ptrace process_vm_readv", {0}, "ok denied ok ok"},
    {"seccomp", {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_LOG}, "EPERM"},
    {"seccomp", {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC}, "ok"},
    {"clone3 io_uring_setup openat2", {0}, "ENOSYS"},
    {"mbind", {0}, "ENOSYS ENOSYS ENOSYS ok"},
    {"read openat execve futex exit_group", {0}, "ok"},
};
TEST_EACH(call_has_the_same_class_on_every_abi, profiles) {
    compile(profiles[_i]);
    for (size_t row = 0; row < G_N_ELEMENTS(expected); row++) {
        LzStrings outcomes = test_words(expected[row].outcomes);
        const char *wanted = outcomes.items[outcomes.count > 1 ? _i : 0];
        size_t tried = 0;
        EACH_CALL(call) {
            if (!lz_text_has_word(expected[row].names, ' ', call->name))
                continue;
            const char *got = outcome(call, expected[row].args);
            ck_assert_msg(g_str_equal(got, wanted), "row %zu: %s (%d) on ABI %#x: %s, and not %s", row, call->name,
                          call->data.nr, call->data.arch, got, wanted);
            tried++;
        }
        ck_assert(tried > 0 || g_str_equal(expected[row].names, "socketcall"));
    }
}

TEST_EACH(fused_filter_decides_as_its_chain_does, profiles) {
    static const uint32_t arches[] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_AARCH64, SCMP_ARCH_ARM, 0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    compile(profiles[_i]);
    ck_assert(filter.count < chain.count);
    for (int round = 0; round < 1000000; round++) {
        struct seccomp_data call = {g_rand_int_range(random, 0, 600) | (round % 3 ? 0 : LZ_X32_BIT),
                                    arches[(size_t) round % G_N_ELEMENTS(arches)],
                                    0,
                                    {0}};
        for (size_t i = 0; i < 4; i++)
            call.args[i] = (uint64_t) g_rand_int_range(random, 0, 48)
                << (g_rand_boolean(random) ? 0 : g_rand_int_range(random, 0, 40));
        if (lz_filter_decide(filter, &call) != lz_filter_decide(chain, &call))
            ck_abort_msg("call %d on ABI %#x", call.nr, call.arch);
    }
}

TEST_EACH(silenced_filter_tells_no_listener_and_denies_as_before, profiles) {
    compile(profiles[_i]);
    lz_filter_silence(filter);
    for (int number = 0; number < 600; number++) {
        struct seccomp_data call = {.nr = number, .arch = seccomp_arch_native()};
        uint32_t before = lz_filter_decide(chain, &call);
        ck_assert(lz_filter_decide(filter, &call) == (before == SECCOMP_RET_USER_NOTIF ? SECCOMP_RET_ALLOW : before));
    }
}

TEST_EACH(foreign_abi_is_killed, profiles) {
    compile(profiles[_i]);
    ck_assert_str_eq(outcome(&(Call){{.nr = 1, .arch = SCMP_ARCH_S390}, "exit"}, (uint64_t[6]){0}), "killed");
}
