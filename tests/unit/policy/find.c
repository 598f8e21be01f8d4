#include "policy/sample.h"
#include "policy/shipped.h"

static LzPolicy policy;

static bool find(const char *name) {
    return lz_policy_find(arena, ".", name, &policy, &error);
}

static bool for_pod(const char *namespace, const char *named) {
    return lz_policy_for_pod(arena, ".", namespace, named, &policy, &error);
}

static const Case shipped[] = {
    {"default", "default"}, {"pod", "default"}, {"strict", "strict"}, {"browser", "browser"}};
TEST_EACH(shipped_policy_needs_no_file, shipped) {
    assert_ok(find(shipped[_i].given));
    ck_assert_str_eq(policy.name, shipped[_i].given);
    ck_assert_str_eq(policy.syscalls, shipped[_i].expected);
}

TEST(shipped_default_states_the_built_in_values) {
    LzPolicy stated = policy_of(lz_shipped_find("policies", "default.yaml"));
    assert_ok(find("default"));
    ck_assert_str_eq(keep(lz_policy_format(&policy)), keep(lz_policy_format(&stated)));
}

static const char *const files[] = {"strict.yaml", "strict.yml", "strict.json"};
TEST_EACH(installed_policy_comes_before_the_shipped_one, files) {
    test_write(files[_i], "{\"limits\": {\"pids\": 7}}", 0644);
    assert_ok(find("strict"));
    ck_assert_int_eq(policy.limits.pids, 7);
    ck_assert_str_eq(policy.name, "strict");
}

TEST(shipped_policy_never_stands_in_for_a_broken_one) {
    test_write("pod.yaml", "\npids: 7", 0644);
    ck_assert(!find("pod") && g_str_has_prefix(error->message, "./pod.yaml: line 2: unknown key 'pids'"));
    g_clear_error(&error);
    ck_assert(symlink("nowhere", "strict.yaml") == 0 && !find("strict") && lz_forgive(&error, ENOENT));
    assert_fails(lz_policy_find(arena, "absent", "pod", &policy, &error),
                 "open the policies in 'absent': No such file or directory");
}

TEST(name_must_lead_to_exactly_one_file) {
    test_write("a.yaml", "{}", 0644);
    test_write("a.json", "{}", 0644);
    assert_fails(find("a"), "'.' has both a.yaml and a.json; remove one");
    assert_fails(find("b"),
                 "there is no policy 'b' in '.', and the shipped ones are default, pod, python, strict and browser");
}

TEST(only_the_command_line_may_give_a_path) {
    test_write("else/mine.yaml", "kubernetes: {namespaces: [a]}", 0644);
    assert_ok(lz_policy_open(arena, ".", "else/mine.yaml", &policy, &error));
    ck_assert_str_eq(policy.name, "mine");
    assert_fails(for_pod("a", "else/mine"), "'else/mine' is not the name of a policy");
}

TEST(installed_profile_is_read_with_its_policy) {
    test_write("a.yaml", "syscalls: mine", 0644);
    assert_fails(find("a"),
                 "./a.yaml: line 1: syscalls: 'mine' is not default, strict or browser, and there is no "
                 "'./mine.seccomp.json'");
    test_write("mine.seccomp.json", test_json("{'defaultAction': 'SCMP_ACT_ALLOW'}"), 0644);
    assert_ok(find("a"));
    ck_assert(policy.profile && policy.profile_text);
}

TEST(pod_may_name_only_a_policy_that_lists_its_namespace) {
    test_write("some.yaml", "kubernetes: {namespaces: [a], default_for: [b]}", 0644);
    test_write("all.yaml", "kubernetes: {namespaces: ['*']}", 0644);
    assert_ok(for_pod("a", "some") && for_pod("b", "some") && for_pod("c", "all"));
    assert_fails(for_pod("c", "some"), "policy 'some' does not list namespace 'c' under kubernetes.namespaces");
    assert_fails(for_pod("b", "pod"), "policy 'pod' does not list namespace 'b' under kubernetes.namespaces");
    assert_fails(for_pod("b", ""), "'' is not the name of a policy");
}

TEST(pod_that_names_none_gets_the_default_of_its_namespace_or_else_pod) {
    test_write("..data/team.yaml", "kubernetes: {namespaces: [b], default_for: [a]}", 0644);
    ck_assert_int_eq(symlink("..data/team.yaml", "team.yaml"), 0); /* As a ConfigMap is laid out. */
    test_write("mine.seccomp.json", "not a policy", 0644);
    test_write(".team.yaml", "not a policy", 0644);
    assert_ok(for_pod("a", NULL));
    ck_assert_str_eq(policy.name, "team");
    assert_ok(for_pod("b", NULL));
    ck_assert_str_eq(policy.name, "pod");
}

TEST(doubt_about_the_default_refuses_the_pod) {
    test_write("a.yaml", "kubernetes: {default_for: [n]}", 0644);
    test_write("b.yaml", "kubernetes: {default_for: [n]}", 0644);
    ck_assert(!for_pod("n", NULL));
    ck_assert(g_pattern_match_simple("policies '?' and '?' are both the default for namespace 'n'", error->message));
    g_clear_error(&error);
    test_write("b.yaml", "kubernetes: n", 0644);
    assert_fails(for_pod("other", NULL), "./b.yaml: line 1: kubernetes: expected keys with values");
}
