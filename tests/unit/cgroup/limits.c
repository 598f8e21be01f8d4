#include "cgroup/cgroup.h"
#include "test.h"

/* Plain files stand in for the kernel's. A write does not truncate them, so old and new values are equally long. */
static bool update(const char *json) {
    LzResources resources;
    assert_ok(test_read(&lz_resources_type, json, &resources));
    test_write("memory.max", "111", 0644);
    test_write("memory.current", "100", 0644);
    test_write("io.weight", "", 0644);
    LzCgroupDir dir = {.controllers = "", .path = "."};
    return lz_cgroup_update(&(LzCgroup){.dirs = {&dir, 1}, .v2 = true}, &resources, &error);
}

TEST(failed_update_restores_the_oldest_value) {
    assert_fails(update("{'memory': {'limit': 222}, 'unified': {'memory.max': '333', 'pids.max': '5'}}"),
                 "linux.resources.unified: cannot be enforced: the container's cgroup has no 'pids.max'");
    ck_assert_str_eq(test_contents("memory.max"), "111");
}

TEST(lifting_a_limit_needs_no_controller) {
    assert_ok(update("{'memory': {'limit': 222}, 'pids': {'limit': -1}}"));
    ck_assert_str_eq(test_contents("memory.max"), "222");
}

TEST(weight_falls_back_without_bfq) {
    assert_ok(update("{'blockIO': {'weight': 500}}"));
    ck_assert_str_eq(test_contents("io.weight"), "4950");
}

TEST(limit_below_usage_is_rejected_on_request) {
    assert_fails(update("{'memory': {'limit': 99, 'checkBeforeUpdate': true}}"),
                 "rejecting memory limit 99, as 100 bytes are in use");
}
