#include "policy/apply.h"
#include "test.h"

#include <inttypes.h>

static LzTerms terms = {.policy.limits = {.memory = 8000, .millicpus = 500, .pids = 10}};
static LzResources resources;

static bool cap(const char *text) {
    assert_ok(test_read(&lz_resources_type, text, &resources));
    return lz_terms_cap_resources(arena, &terms, &resources, &error);
}

static bool cap_update(const char *text) {
    assert_ok(test_read(&lz_resources_type, text, &resources));
    return lz_terms_cap_update(arena, &terms, &resources, &error);
}

/* "MEMORY/WITH_SWAP QUOTA/PERIOD PIDS" */
static const char *summary(void) {
    return format("%" PRId64 "/%" PRId64 " %" PRId64 "/%" PRIu64 " %s", resources.memory.limit, resources.memory.swap,
                  resources.cpu.quota, resources.cpu.period,
                  resources.pids_limit ? format("%" PRId64, *resources.pids_limit) : "-");
}

#define UNLIMITED "{'memory': {'limit': -1, 'swap': -1}, 'cpu': {'quota': -1}, 'pids': {'limit': -1}}"
#define HIGHER "{'memory': {'limit': 8001}, 'cpu': {'quota': 50001}, 'pids': {'limit': 11}}"
#define LOWER "{'memory': {'limit': 7000, 'swap': 9000}, 'cpu': {'quota': 2000}, 'pids': {'limit': 9}}"

static const Case created[] = {
    {"{}", "8000/8000 50000/100000 10"},
    {UNLIMITED, "8000/8000 50000/100000 10"},
    {HIGHER, "8000/8000 50000/100000 10"},
    {LOWER, "7000/7000 2000/100000 9"},
    {"{'cpu': {'quota': 40000, 'period': 10000}}", "8000/8000 5000/10000 10"},
    {"{'cpu': {'period': 18446744073709551614}}", "8000/8000 500000/18446744073709551614 10"},
};
TEST_EACH(lower_limit_wins, created) {
    assert_ok(cap(created[_i].given));
    ck_assert_str_eq(summary(), created[_i].expected);
}

static const Case updated[] = {
    {"{}", "0/0 0/0 -"},
    {"{'memory': {'swap': -1}}", "0/0 0/0 -"},
    {UNLIMITED, "8000/8000 50000/100000 10"},
    {HIGHER, "8000/8000 50000/100000 10"},
    {LOWER, "7000/7000 2000/100000 9"},
};
TEST_EACH(update_is_capped_and_leaves_the_rest_alone, updated) {
    assert_ok(cap_update(updated[_i].given));
    ck_assert_str_eq(summary(), updated[_i].expected);
}

TEST(shorter_period_cannot_stretch_the_quota) {
    assert_fails(cap_update("{'cpu': {'period': 1000}}"),
                 "linux.resources.cpu: under a policy, a new period needs its quota");
}

static bool (*const ways[])(const char *) = {cap, cap_update};
TEST_EACH(other_settings_do_not_lead_around_a_limit, ways) {
    assert_ok(ways[_i]("{'memory': {'disableOOMKiller': true}, 'cpu': {'burst': 9}, 'devices': [{'allow': true}],"
                       "'unified': {'memory.swap.max': 'max', 'memory.high': '1'}}"));
    ck_assert(!resources.memory.disable_oom_killer && !resources.cpu.burst && !resources.devices.count);
    ck_assert_pstr_eq(lz_pairs_get(resources.unified, "memory.swap.max"), "0");
    ck_assert_pstr_eq(lz_pairs_get(resources.unified, "memory.high"), "1");
    LzStrings keys = test_words("memory.max pids.max cpu.max cpu.max.burst");
    LZ_EACH (key, keys)
        assert_fails(ways[_i](format("{'unified': {'%s': 'max'}}", *key)),
                     format("linux.resources.unified: '%s' would override the policy's limit", *key));
}
