#include "policy/sample.h"

static LzPolicy policy;

static const Case refused[] = {
    {"", "line 1: the file is empty; the defaults are 'version: 1'"},
    {"# Nothing.\n---\n", "line 1: the file is empty; the defaults are 'version: 1'"},
    {"version: 1\nlimits:\n\tpids: 4\n", "line 3: YAML is indented with spaces, and this is a tab"},
    {"version: 1\nenv: a: b\n", "line 2: mapping values are not allowed in this context"},
    {"version: 1\n\nenv: {A: \xff}\n", "line 3: invalid leading UTF-8 octet"},
    {"env: &a {}\nlimits: *a\n", "line 2: a policy has no aliases; put a value that starts with * in quotes"},
    {"env:\n  A: !secret b\n", "line 2: a policy has no tags; put a value that starts with ! in quotes"},
    {"env:\n  A: \"a\\0b\"\n", "line 2: contains a NUL character"},
    {"env:\n  [A]: b\n", "line 2: a key must be a word"},
    {"version: 1\n---\nversion: 1\n", "line 3: a file holds one policy, and this is a second document"},
};
TEST_EACH(bad_yaml_is_refused_with_its_line, refused) {
    assert_fails(parse_policy(refused[_i].given, &policy), refused[_i].expected);
}

static const char *const spellings[] = {"limits:\n  pids: 7\n", "{\"limits\": {\"pids\": 7}}", "limits: {pids: '7'}",
                                        "---\nlimits: {pids: 7}\n---\n", "limits:\r\n  pids: 7 # Few.\r\n"};
TEST_EACH(spelling_makes_no_difference, spellings) {
    ck_assert_int_eq(policy_of(spellings[_i]).limits.pids, 7);
}

TEST(nesting_is_bounded) {
    assert_fails(parse_policy(keep(g_strnfill(1000, '[')), &policy),
                 "line 1: nested deeper than the limit of 64 levels");
}

TEST(size_is_bounded) {
    assert_ok(parse_policy(format("%-*s", LZ_POLICY_MAX, "version: 1"), &policy));
    assert_fails(parse_policy(format("%-*s", LZ_POLICY_MAX + 1, "version: 1"), &policy),
                 "larger than the limit of 256 KiB");
}
