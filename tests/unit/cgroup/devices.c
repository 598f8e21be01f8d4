#include "cgroup/devices.h"
#include "test.h"

static bool matches(const LzDeviceRule *rule, LzDeviceRule use) {
    return (rule->type == 'a' || rule->type == use.type) && (rule->major == LZ_ANY || rule->major == use.major)
        && (rule->minor == LZ_ANY || rule->minor == use.minor) && rule->access & use.access;
}

static void compare(LzDeviceRules rules, bool allow, LzDeviceRules exceptions) {
    for (uint32_t i = 0; i < 2 * 3 * 3 * 3; i++) {
        LzDeviceRule use = {true, i % 2 ? 'b' : 'c', i / 2 % 3, i / 6 % 3, 1U << i / 18};
        bool wanted = false, excepted = false;
        LZ_EACH (rule, rules)
            wanted = matches(rule, use) ? rule->allow : wanted;
        LZ_EACH (exception, exceptions)
            excepted |= matches(exception, use);
        if ((allow != excepted) != wanted)
            ck_abort_msg("%c %d:%d, access %u", (char) use.type, (int) use.major, (int) use.minor, use.access);
    }
}

TEST(reduced_rules_decide_as_the_last_match_does) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    int reduced = 0;
    for (int round = 0; round < 5000; round++) {
        LzDeviceRule rules[5] = {{round % 2, 'a', LZ_ANY, LZ_ANY, LZ_DEVICE_ALL}};
        for (size_t i = 1; i < 5; i++)
            rules[i] = (LzDeviceRule){g_rand_boolean(rand), (uint32_t) g_rand_int_range(rand, 'a', 'd'),
                                      g_rand_int_range(rand, -1, 2), g_rand_int_range(rand, -1, 2),
                                      (uint32_t) g_rand_int_range(rand, 1, 8)};
        LzDeviceRules exceptions;
        bool allow = false;
        if (lz_devices_reduce(arena, (LzDeviceRules){rules, 5}, &allow, &exceptions, NULL)) {
            compare((LzDeviceRules){rules, 5}, allow, exceptions);
            reduced++;
        }
    }
    ck_assert_int_gt(reduced, 1000);
}

TEST(hole_in_a_wider_rule_is_refused) {
    LzDeviceRule rules[] = {{true, 'c', 1, LZ_ANY, LZ_DEVICE_ALL}, {false, 'c', 1, 3, LZ_DEVICE_WRITE}};
    assert_fails(lz_devices_reduce(arena, (LzDeviceRules){rules, 2}, &(bool){0}, &(LzDeviceRules){0}, &error),
                 "cgroup v1 cannot deny 'c 1:3 w' inside the wider rule 'c 1:* rwm'");
}
