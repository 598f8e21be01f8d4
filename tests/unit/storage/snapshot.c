#include "storage/snapshot.h"
#include "test.h"

#define RECORD "data/snapshots/0123456789abcdef.json"

static int open_data(void) {
    int fd = -1;
    assert_ok(lz_storage_open("data", &fd, &error));
    return fd;
}

/* As release 0.2 wrote it. */
TEST(record_of_format_1_opens_whole) {
    int data_fd = open_data();
    LzSnapshot snapshot;
    test_write(
        RECORD,
        test_json(
            "{'version':1,'id':'0123456789abcdef','name':'ready','agent':'alice','policy':'dev',"
            "'created_at':'2027-01-01T00:00:00Z','bytes':4096,'root':{'image':'docker.io/library/python:3.12',"
            "'layers':['aa','bb'],'config':{'Env':['A=b'],'Entrypoint':['e'],'Cmd':['c'],'User':'7','WorkingDir':'/w'},"
            "'changes':['cc'],'several_users':true}}"),
        0600);
    assert_ok(lz_snapshot_find(arena, data_fd, "bob", "0123456789abcdef", &snapshot, &error));
    const LzRootRecipe *root = &snapshot.root;
    ck_assert_str_eq(format("%s %s %s %s %s %s %d", snapshot.name, snapshot.agent, snapshot.policy, root->image,
                            test_join(root->layers), test_join(root->changes), root->has_several_users),
                     "ready alice dev docker.io/library/python:3.12 aa bb cc 1");
    ck_assert_str_eq(format("%s %s %s %s %s", test_join(root->config.env), test_join(root->config.entrypoint),
                            test_join(root->config.cmd), root->config.user, root->config.workdir),
                     "A=b e c 7 /w");
}
END_TEST

TEST(nothing_is_garbage_while_a_record_is_of_a_later_format) {
    int data_fd = open_data();
    test_write("data/layers/aa/bytes", "1", 0600);
    test_write(RECORD, "{\"version\": 2}", 0600);
    assert_fails(lz_layers_collect(data_fd, &error),
                 "'snapshots/0123456789abcdef.json': this lazaret reads format 1 and not 2");
    ck_assert_str_eq(test_join(test_list("data/layers")), "aa");
    ck_assert(unlink(RECORD) == 0);
    assert_ok(lz_layers_collect(data_fd, &error));
    ck_assert_uint_eq(test_list("data/layers").count, 0);
}
END_TEST

TEST(layer_that_is_held_is_no_garbage) {
    int data_fd = open_data();
    g_autoptr(GArray) held = lz_fd_array_new();
    test_write("data/layers/aa/bytes", "1", 0600);
    test_write("data/layers/bb/bytes", "1", 0600);
    assert_ok(lz_layer_hold(data_fd, "aa", held, &error) && lz_layers_collect(data_fd, &error));
    ck_assert_str_eq(test_join(test_list("data/layers")), "aa");
}
END_TEST
