#include "linux/evaluate.h"
#include "test.h"

#include <seccomp.h>

static LzFilter compile(const char *fallback, const char *rules) {
    LzSeccomp profile;
    LzFilter filter;
    assert_ok(test_read(
        &lz_seccomp_type,
        format("{'defaultAction': 'SCMP_ACT_%s', 'listenerPath': '/l', 'syscalls': [%s]}", fallback, rules), &profile));
    assert_ok(lz_filter_get(arena, &profile, AT_FDCWD, &filter, &error));
    return filter;
}

/* The warden's evaluator must agree with that of the tests. */
static uint32_t decide(LzFilter filter, int number, uint64_t argument) {
    struct seccomp_data call = {.nr = number, .arch = seccomp_arch_native(), .args = {argument}};
    uint32_t action = bpf_run(filter, &call, &(unsigned){0});
    ck_assert_uint_eq(lz_filter_decide(filter, &call), action);
    return action;
}

static const char ours[] =
    "{'names': ['bpf'], 'action': 'SCMP_ACT_NOTIFY'}, {'names': ['dup'], 'action': 'SCMP_ACT_LOG'},"
    "{'names': ['read'], 'action': 'SCMP_ACT_ERRNO', 'errnoRet': 5}";

TEST(second_decides_only_what_first_lets_through) {
    LzFilter both,
        theirs = compile("KILL_PROCESS",
                         "{'names': ['read', 'write', 'openat2'], 'action': 'SCMP_ACT_ALLOW',"
                         "'args': [{'index': 0, 'op': 'SCMP_CMP_GT', 'value': 2}]}");
    assert_ok(lz_filter_chain(arena, compile("ALLOW", ours), theirs, &both, &error));
    ck_assert_uint_eq(decide(both, SCMP_SYS(bpf), 0), SCMP_ACT_NOTIFY);
    ck_assert_uint_eq(decide(both, SCMP_SYS(read), 3), SCMP_ACT_ERRNO(5));
    ck_assert_uint_eq(decide(both, SCMP_SYS(write), 3), SCMP_ACT_ALLOW);
    ck_assert_uint_eq(decide(both, SCMP_SYS(write), 2), SCMP_ACT_KILL_PROCESS);
    ck_assert_uint_eq(decide(both, SCMP_SYS(dup), 0), SCMP_ACT_KILL_PROCESS);
}

TEST(absent_filter_changes_nothing) {
    LzFilter none = {0}, first = compile("ALLOW", ours), both;
    assert_ok(lz_filter_chain(arena, first, none, &both, &error));
    ck_assert_uint_eq(both.count, first.count);
    ck_assert_mem_eq(both.items, first.items, first.count * sizeof *first.items);
    ck_assert_uint_eq(lz_filter_decide(none, &(struct seccomp_data){0}), SCMP_ACT_ALLOW);
}

TEST(chain_longer_than_the_kernel_takes_is_refused) {
    struct sock_filter *steps = lz_arena_array(arena, struct sock_filter, BPF_MAXINSNS);
    LzFilter both;
    assert_ok(lz_filter_chain(arena, (LzFilter){steps, 4095}, (LzFilter){steps, 1}, &both, &error));
    assert_fails(lz_filter_chain(arena, both, (LzFilter){steps, 1}, &both, &error),
                 "the seccomp profiles have 4097 instructions together, and the kernel takes 4096");
}
