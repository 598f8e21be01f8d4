#include "cgroup/settings.h"
#include "test.h"

/* "file=value|other_file=value; …", with "?" after a needless one, or else the error. */
static const char *describe(const char *json, bool v2, const LzCgroupDir *dir) {
    LzResources resources;
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(LzSetting));
    g_autoptr(GError) refusal = NULL;
    LzSettings settings = {arena, items};
    assert_ok(test_read(&lz_resources_type, json, &resources));
    if (!(v2 ? lz_settings_for_v2(&resources, dir, &settings, &refusal)
             : lz_settings_for_v1(&resources, &settings, &refusal)))
        return format("%s", refusal->message);
    const char *text = "";
    for (size_t i = 0; i < items->len; i++) {
        LzSetting it = g_array_index(items, LzSetting, i);
        text = format("%s%s%s=%s%s%s", text, i ? "; " : "", it.file, it.value, it.needless ? "?" : "",
                      it.other_file ? format("|%s=%s", it.other_file, it.other_value) : "");
    }
    return text;
}

static const struct {
    const char *json, *v1, *v2;
} cases[] = {
    {"{'memory': {'limit': 0, 'swappiness': 18446744073709551615}, 'cpu': {'shares': 0}}", "", ""},
    {"{'memory': {'limit': 100, 'swap': 300}}", "memory.limit_in_bytes=100; memory.memsw.limit_in_bytes=300",
     "memory.swap.max=200; memory.max=100"},
    {"{'memory': {'limit': 100, 'swap': 100}}", "memory.limit_in_bytes=100; memory.memsw.limit_in_bytes=100",
     "memory.swap.max=0; memory.max=100"},
    {"{'memory': {'limit': -1}}", "memory.limit_in_bytes=-1?; memory.memsw.limit_in_bytes=-1?",
     "memory.swap.max=max?; memory.max=max?"},
    {"{'memory': {'swap': 5}}", "memory.memsw.limit_in_bytes=5",
     "linux.resources.memory.swap: it includes memory, so it needs a memory limit no higher than itself"},
    {"{'cpu': {'shares': 2}}", "cpu.shares=2", "cpu.weight=1"},
    {"{'cpu': {'shares': 1024}}", "cpu.shares=1024", "cpu.weight=100"},
    {"{'cpu': {'shares': 262144}}", "cpu.shares=262144", "cpu.weight=10000"},
    {"{'cpu': {'shares': 999999}}", "cpu.shares=999999", "cpu.weight=10000"},
    {"{'cpu': {'quota': 5, 'period': 9}}", "cpu.cfs_period_us=9; cpu.cfs_quota_us=5", "cpu.max=5 9"},
    {"{'cpu': {'realtimePeriod': 9}}", "cpu.rt_period_us=9",
     "linux.resources.cpu: cgroup v2 has no realtimePeriod and no realtimeRuntime"},
    {"{'pids': {'limit': 0}}", "pids.max=1", "pids.max=1"},
    {"{'pids': {'limit': -1}}", "pids.max=max?", "pids.max=max?"},
    {"{'blockIO': {'weight': 10}}", "blkio.weight=10|blkio.bfq.weight=10", "io.bfq.weight=10|io.weight=1"},
    {"{'blockIO': {'weight': 1000}}", "blkio.weight=1000|blkio.bfq.weight=1000", "io.bfq.weight=1000|io.weight=10000"},
    {"{'blockIO': {'throttleWriteIOPSDevice': [{'major': 8, 'minor': 1, 'rate': 0}]}}",
     "blkio.throttle.write_iops_device=8:1 0", "io.max=8:1 wiops=max"},
    {"{'hugepageLimits': [{'pageSize': '2MB', 'limit': 0}]}", "hugetlb.2MB.limit_in_bytes=0", "hugetlb.2MB.max=0"},
    {"{'network': {'classID': 7}}", "net_cls.classid=7",
     "linux.resources.network: cgroup v2 has no network controllers"},
    {"{'unified': {'io.max': 'a\\nb\\n'}, 'pids': {'limit': 3}}",
     "linux.resources.unified: invalid configuration for cgroup v1, which this machine uses",
     "pids.max=3; io.max=a; io.max=b"},
};
TEST_EACH(resources_become_the_files_of_each_version, cases) {
    ck_assert_str_eq(describe(cases[_i].json, false, NULL), cases[_i].v1);
    ck_assert_str_eq(describe(cases[_i].json, true, NULL), cases[_i].v2);
}

TEST(unified_cannot_move_processes) {
    ck_assert_str_eq(describe("{'unified': {'cgroup.procs': '1'}}", true, NULL),
                     "linux.resources.unified: 'cgroup.procs' is not a setting");
}

TEST(partial_update_takes_the_rest_from_the_cgroup) {
    test_write("memory.max", "100\n", 0644);
    test_write("cpu.max", "5 9\n", 0644);
    ck_assert_str_eq(describe("{'memory': {'swap': 300}, 'cpu': {'period': 20}}", true, &(LzCgroupDir){.path = "."}),
                     "memory.swap.max=200; cpu.max=5 20?");
}
