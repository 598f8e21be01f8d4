#include "sandbox/terms.h"
#include "test.h"

#include <seccomp.h>

/* Never edit this guard.json: containers outlive an upgrade, so every later release must open it. */
static const char format_1[] =
    "{'version':1,'name':'team','policy':'version: 1\\ntier: process\\nroot: {dir: /srv}\\nreadonly_root: false\\n"
    "mounts:\\n  - {source: /a, target: /b, writable: true}\\nenv:\\n  A: \\'1\\'\\nlimits:\\n  timeout: 90s\\n"
    "  lifetime: 2h\\n  idle: 3m\\n  memory: 1536Mi\\n  cpus: 0.25\\n  pids: 9\\n  workspace: 1Gi\\n  output: 1000\\n"
    "syscalls: mine\\napparmor: required\\nlandlock: auto\\nuserns: required\\non_escape: kill\\napproval: never\\n"
    "kubernetes:\\n  namespaces: [a]\\n  default_for: []\\n','profile':'{\\'defaultAction\\':\\'SCMP_ACT_LOG\\'}',"
    "'role':'pause','apparmor':'lazaret-default','landlock':true}\n";

static LzTerms terms;

static void assert_whole(void) {
    const LzPolicy *policy = &terms.policy;
    LzLimits limits = {.timeout = 90000000,
                       .lifetime = 7200000000,
                       .idle = 180000000,
                       .memory = 1536 << 20,
                       .millicpus = 250,
                       .pids = 9,
                       .workspace = 1 << 30,
                       .output = 1000,
                       .upload = 10 << 20,
                       .disk = INT64_C(2) << 30};
    ck_assert_str_eq(format("%s %s %s %s %s %s", policy->name, policy->root.dir, policy->mounts.items->target,
                            lz_pairs_get(policy->env, "A"), policy->syscalls, test_join(policy->namespaces)),
                     "team /srv /b 1 mine a");
    ck_assert(memcmp(&policy->limits, &limits, sizeof limits) == 0);
    ck_assert(!policy->readonly_root && policy->apparmor == LZ_NEEDED && policy->userns == LZ_NEEDED);
    ck_assert(policy->on_escape == LZ_KILL && policy->profile->default_action == SCMP_ACT_LOG);
    ck_assert(terms.role == LZ_FOR_PAUSE && terms.landlock);
    ck_assert_str_eq(terms.apparmor, "lazaret-default");
}

TEST(terms_of_format_1_still_open_whole) {
    assert_ok(lz_terms_parse(arena, test_json(format_1), &terms, &error));
    assert_whole();
}

TEST(terms_survive_a_round_trip) {
    assert_ok(lz_terms_parse(arena, test_json(format_1), &terms, &error));
    assert_ok(lz_terms_parse(arena, lz_terms_format(arena, &terms), &terms, &error));
    assert_whole();
}

TEST(newer_terms_are_refused) {
    g_autoptr(GString) text = g_string_new(format_1);
    g_string_replace(text, "'version':1", "'version':2", 1);
    ck_assert(!lz_terms_parse(arena, test_json(text->str), &terms, &error));
    ck_assert_ptr_nonnull(strstr(error->message, "this lazaret reads format 1 and not 2"));
    g_clear_error(&error);
}

TEST(disabled_layer_is_left_off_whatever_the_machine_has) {
    LzPolicy policy = {.syscalls = "default", .apparmor = LZ_DISABLED, .landlock = LZ_DISABLED};
    assert_ok(lz_terms_settle(&policy, LZ_FOR_SANDBOX, &terms, &error));
    ck_assert(!terms.apparmor && !terms.landlock && terms.role == LZ_FOR_SANDBOX);
}
