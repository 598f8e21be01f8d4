#include "policy/apply.h"
#include "policy/sample.h"

#include <sys/resource.h>

static LzTerms terms;
static LzConfig config;

/* The members are added to a config that has the least that it must. */
static bool apply(const char *policy, const char *members) {
    char *text = test_json(format("{'root': {'path': 'r'}, 'process': {'args': ['sh'], 'cwd': '/'}, %s}", members));
    terms.policy = policy_of(policy);
    assert_ok(lz_config_parse(arena, text, strlen(text), &config, &error));
    return lz_terms_apply(arena, &terms, &config, &error);
}

static const char *destinations(void) {
    LzStrings paths = {0};
    LZ_EACH (mount, config.mounts)
        lz_list_append(arena, paths, mount->destination);
    return test_join(paths);
}

TEST(process_loses_its_privileges) {
    assert_ok(apply("{}", "'process': {'capabilities': {'bounding': ['CAP_KILL'], 'ambient': ['CAP_KILL']}}"));
    ck_assert(memcmp(config.process.capabilities, &(LzCapabilities){0}, sizeof(LzCapabilities)) == 0);
    ck_assert(config.process.no_new_privileges && config.root.readonly);
}

TEST(process_can_neither_become_real_time_nor_run_the_crash_handler) {
    assert_ok(apply(
        "{}",
        "'process': {'rlimits': [{'type': 'RLIMIT_CORE', 'soft': 0, 'hard': 9}, {'type': 'RLIMIT_RTPRIO', 'soft': 9, 'hard': 9}]}"));
    const LzRlimit *limits = config.process.rlimits.items;
    ck_assert_uint_eq(config.process.rlimits.count, 2);
    ck_assert(limits[0].resource == RLIMIT_CORE && limits[0].soft == 1 && limits[0].hard == 1);
    ck_assert(limits[1].resource == RLIMIT_RTPRIO && limits[1].hard == 0);
}

TEST(what_the_caller_forbade_stays_forbidden) {
    assert_ok(apply("readonly_root: false",
                    "'root': {'readonly': true}, 'linux': {'maskedPaths': ['/m'],"
                    "'readonlyPaths': ['/r'], 'seccomp': {'defaultAction': 'SCMP_ACT_KILL'}}"));
    ck_assert(config.root.readonly && config.seccomp && config.extras.filters.count > 0);
    ck_assert(lz_strings_have(config.masked_paths, "/m") && lz_strings_have(config.masked_paths, "/proc/kcore"));
    ck_assert(lz_strings_have(config.readonly_paths, "/r") && lz_strings_have(config.readonly_paths, "/proc/sys"));
}

static const Case refused[] = {
    {"'process': {'scheduler': {'policy': 'SCHED_FIFO', 'priority': 1}}",
     "process.scheduler: a real-time process would not be held by limits.cpus"},
    {"'linux': {'seccomp': {'defaultAction': 'SCMP_ACT_ALLOW', 'listenerPath': '/l',"
     "'syscalls': [{'names': ['bpf'], 'action': 'SCMP_ACT_NOTIFY'}]}}",
     "linux.seccomp: a process can have one listener, and that is the warden's"},
};
TEST_EACH(what_cannot_be_tightened_is_refused, refused) {
    assert_fails(apply("{}", refused[_i].given), refused[_i].expected);
}

TEST(shared_pid_namespace_needs_landlock) {
    static const char shared[] = "'linux': {'namespaces': [{'type': 'pid', 'path': '/p'}]}";
    assert_fails(apply("{}", shared),
                 "a shared pid namespace (shareProcessNamespace) needs Landlock to keep containers apart");
    terms.landlock = true;
    assert_ok(apply("{}", shared));
}

#define TMPFS(path) "{'type': 'tmpfs', 'destination': '" path "'}"

static const Case orders[] = {
    {"", "/workspace"},
    {TMPFS("/dev") "," TMPFS("/tmp") "," TMPFS("/workspace/data"), "/workspace /dev /tmp /workspace/data"},
    {TMPFS("/") "," TMPFS("/tmp"), "/ /workspace /tmp"},
};
TEST_EACH(workspace_hides_no_volume_and_no_root_hides_it, orders) {
    assert_ok(apply("{}", format("'mounts': [%s]", orders[_i].given)));
    ck_assert_str_eq(destinations(), orders[_i].expected);
}

TEST(own_sandbox_has_one_sized_tmpfs_that_follows_dev) {
    terms.role = LZ_FOR_SANDBOX;
    assert_ok(apply("limits: {workspace: 1Mi}", "'mounts': [" TMPFS("/dev") "," TMPFS("/tmp/a") "]"));
    ck_assert_str_eq(destinations(), "/dev /workspace /tmp/a");
    ck_assert_str_eq(test_join(config.mounts.items[1].shared_with), "/tmp /dev/shm");
    ck_assert_str_eq(test_join(config.mounts.items[1].data), "mode=755 size=1048576 nr_inodes=320");
}

static const Case var_tmps[] = {{"", "/tmp /var/tmp"}, {TMPFS("/var"), "/tmp"}, {TMPFS("/var/tmp"), "/tmp"}};
TEST_EACH(callers_container_gets_var_tmp_unless_it_has_a_volume_there, var_tmps) {
    assert_ok(apply("{}", format("'mounts': [%s]", var_tmps[_i].given)));
    ck_assert_str_eq(test_join(config.mounts.items->shared_with), var_tmps[_i].expected);
}

TEST(landlock_lists_the_outermost_writable_mounts) {
    static const char mounts[] = "'mounts': [" TMPFS("/data") "," TMPFS("/data/in") "," TMPFS("/database") "," TMPFS(
        "/dev/shm") ","
                    "{'destination': '/a', 'source': '/s', 'options': ['bind', 'ro']},"
                    "{'destination': '/b', 'source': '/s', 'options': ['rbind', 'rro']}]";
    assert_ok(apply("{}", mounts));
    ck_assert_ptr_null(config.extras.landlock);
    terms.landlock = true;
    assert_ok(apply("{}", mounts));
    ck_assert_str_eq(test_join(*config.extras.landlock), "/dev /tmp /var/tmp /workspace /data /database");
    assert_ok(apply("readonly_root: false", mounts));
    ck_assert_str_eq(test_join(*config.extras.landlock), "/");
}

static const struct {
    const char *ours, *asked, *expected;
} profiles[] = {
    {"ours", "", "ours"},
    {"ours", "ours", "ours"},
    {"ours", "unconfined", "ours"},
    {"ours", "cri-containerd.apparmor.d", "ours"},
    {"ours", "containers-default-0.50.1", "ours"},
    {"ours", "theirs", "ours//&theirs"},
    {NULL, "docker-default", "docker-default"},
    {NULL, "", NULL},
};
TEST_EACH(apparmor_profile_replaces_a_stock_one_and_joins_a_chosen_one, profiles) {
    terms.apparmor = profiles[_i].ours;
    assert_ok(apply("{}", format("'process': {'apparmorProfile': '%s'}", profiles[_i].asked)));
    ck_assert_pstr_eq(config.process.apparmor_profile, profiles[_i].expected);
}

TEST(exec_cannot_opt_out) {
    LzProcess process = {.apparmor_profile = "unconfined"};
    assert_ok(lz_terms_apply_to_process(arena, &(LzTerms){.apparmor = "ours"}, &process, &error));
    ck_assert_str_eq(process.apparmor_profile, "ours");
    ck_assert(process.no_new_privileges && process.capabilities && !process.capabilities->bounding.count);
}

TEST(enforced_names_only_what_was_applied) {
    ck_assert_str_eq(test_join(lz_terms_enforced(arena, &terms, false)), "cgroup seccomp");
    terms = (LzTerms){.apparmor = "ours", .landlock = true};
    ck_assert_str_eq(test_join(lz_terms_enforced(arena, &terms, true)), "userns cgroup seccomp landlock apparmor");
}
