#include "runtime/state.h"
#include "test.h"

/* Never edit this: containers outlive an upgrade, so every later release must open it. */
static const char format_1[] =
    "{'version':1,'id':'box','ociVersion':'1.2.0','bundle':'/b','rootfs':'/b/rootfs',"
    "'created':'2026-01-02T03:04:05.000000006Z','owner':1000,'annotations':{'k':'v'},'cgroup':{'v2':true,'mark':'m/1',"
    "'unit':{'name':'a.scope','scope':'/sys/fs/cgroup/a','ofUser':true},"
    "'dirs':[{'controllers':'','path':'/sys/fs/cgroup/a/box','newParents':1}]},'ownPidNamespace':true,"
    "'laterHooks':true,'rootMountId':4294967297,'init':{'pid':42,'startTime':9007199254740993,'bootId':'boot'}}\n";

/* Nor this, of a container that has a policy. */
static const char guarded_format_1[] =
    "{'version':1,'id':'box','ociVersion':'1.2.0','bundle':'/b','rootfs':'/b/rootfs','created':'now','owner':0,"
    "'cgroup':{'v2':true,'mark':'m/1','dirs':[]},'ownPidNamespace':true,'laterHooks':false,'guarded':true,"
    "'guard':{'pid':43,'startTime':8,'bootId':'boot'},'init':{'pid':42,'startTime':7,'bootId':'boot'}}\n";

static LzState state;

static bool parse(const char *text) {
    return lz_state_parse(arena, text, strlen(text), &state, &error);
}

static void assert_whole(void) {
    ck_assert_str_eq(format("%s %s %s %s %s", state.id, state.oci_version, state.bundle, state.rootfs, state.created),
                     "box 1.2.0 /b /b/rootfs 2026-01-02T03:04:05.000000006Z");
    ck_assert(state.owner == 1000 && state.own_pid_namespace && state.later_hooks && state.root_mount_id == 4294967297);
    ck_assert_pstr_eq(lz_pairs_get(state.annotations, "k"), "v");
    ck_assert(state.cgroup.v2 && state.cgroup.dirs.count == 1 && state.cgroup.dirs.items[0].new_parents == 1);
    ck_assert_str_eq(state.cgroup.mark, "m/1");
    ck_assert_str_eq(state.cgroup.unit.name, "a.scope");
    ck_assert_str_eq(state.cgroup.unit.scope, "/sys/fs/cgroup/a");
    ck_assert(state.cgroup.unit.of_user);
    ck_assert_str_eq(state.cgroup.dirs.items[0].controllers, "");
    ck_assert_str_eq(state.cgroup.dirs.items[0].path, "/sys/fs/cgroup/a/box");
    ck_assert(state.init.pid == 42 && state.init.start_time == 9007199254740993);
    ck_assert_str_eq(state.init.boot_id, "boot");
    ck_assert(!state.guarded && !state.guard.pid);
}

TEST(format_1_still_opens_whole) {
    assert_ok(parse(test_json(format_1)));
    assert_whole();
}

TEST(state_survives_a_round_trip) {
    assert_ok(parse(test_json(format_1)));
    assert_ok(parse(keep(lz_state_format(&state))));
    assert_whole();
}

TEST(guarded_format_1_still_opens_and_stays_guarded) {
    const char *text = test_json(guarded_format_1);
    for (int round = 0; round < 2; round++, text = keep(lz_state_format(&state))) {
        assert_ok(parse(text));
        ck_assert(state.guarded && state.guard.pid == 43 && state.guard.start_time == 8 && state.init.pid == 42);
        ck_assert_str_eq(state.guard.boot_id, "boot");
    }
}

TEST(unfinished_state_with_an_odd_path_survives_a_round_trip) {
    LzState early = {
        .id = "a", .oci_version = "1", .bundle = "/\xff\n\"", .rootfs = "/", .created = "now", .cgroup.mark = "m"};
    assert_ok(parse(keep(lz_state_format(&early))));
    ck_assert_str_eq(state.bundle, early.bundle);
    ck_assert(!state.init.pid && !state.cgroup.dirs.count && !state.own_pid_namespace && !state.later_hooks);
}

TEST(newer_format_is_refused_before_its_fields_are_read) {
    ck_assert(!parse(test_json("{'id': [], 'version': 2}")));
    ck_assert_str_eq(error->message, "version: this lazaret reads format 1 and not 2: Operation not supported");
    ck_assert(lz_forgive(&error, ENOTSUP));
}

TEST(directory_outside_the_cgroup_tree_is_refused) {
    g_autoptr(GString) text = g_string_new(test_json(format_1));
    g_string_replace(text, "/sys/fs/cgroup/a/box", "/home/a/box", 1);
    assert_fails(parse(text->str), "cgroup.dirs[0]: '/home/a/box' is not a cgroup");
}
