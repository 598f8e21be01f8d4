#include "policy/limits.h"
#include "test.h"

typedef struct {
    const char *key, *given, *expected;
} Limit;

static LzLimits limits;

static const Limit taken[] = {
    {"timeout", "90", "90s"},
    {"timeout", "120s", "2m"},
    {"timeout", "1m30s", "90s"},
    {"timeout", "5 min", "5m"},
    {"timeout", "0.25", "250ms"},
    {"lifetime", "1.5h", "90m"},
    {"idle", "10 seconds", "10s"},
    {"memory", "512M", "512Mi"},
    {"memory", "512Mi", "512Mi"},
    {"memory", "1.5G", "1536Mi"},
    {"workspace", "2 GB", "2Gi"},
    {"output", "1000", "1000"},
    {"cpus", "2", "2"},
    {"cpus", "500m", "0.5"},
    {"cpus", "1.001", "1.001"},
    {"pids", "2", "2"},
};
TEST_EACH(quantity_is_read_as_people_write_it, taken) {
    assert_ok(lz_limits_set(&limits, taken[_i].key, taken[_i].given, &error));
    ck_assert_str_eq(keep(lz_limits_format(&limits, taken[_i].key)), taken[_i].expected);
}

TEST(fields_hold_microseconds_bytes_and_thousandths) {
    assert_ok(lz_limits_set(&limits, "timeout", "2s", &error) && lz_limits_set(&limits, "memory", "5G", &error)
              && lz_limits_set(&limits, "cpus", "1.5", &error));
    ck_assert(limits.timeout == 2000000 && limits.memory == INT64_C(5) << 30 && limits.millicpus == 1500);
}

static const Limit refused[] = {
    {"timeout", "", "'' is not a duration such as 90s or 2m"},
    {"timeout", "-1", "'-1' is not a duration such as 90s or 2m"},
    {"timeout", "1 30", "'1 30' is not a duration such as 90s or 2m"},
    {"timeout", "0", "'0' is not between 1ms and 8760h"},
    {"memory", "512", "'512' is not between 4Mi and 64Ti"},
    {"memory", "max", "'max' is not a size such as 512M or 1.5G"},
    {"workspace", "0", "'0' is not between 64Ki and 64Ti"},
    {"cpus", "0", "'0' is not between 0.01 and 4096"},
    {"cpus", "1e3", "'1e3' is not a number such as 2 or 0.5"},
    {"cpus", "99999999999999999999", "'99999999999999999999' is not a number such as 2 or 0.5"},
    {"pids", "-1", "'-1' is not a whole number"},
    {"pids", "1", "'1' is not between 2 and 1000000"},
};
TEST_EACH(no_value_means_unlimited, refused) {
    assert_fails(lz_limits_set(&limits, refused[_i].key, refused[_i].given, &error), refused[_i].expected);
}

static const struct {
    int64_t memory_mib, workspace_mib, bytes, files;
} workspaces[] = {
    {512, 256, 256 << 20, 65600},
    {256, 256, 210 << 20, 24640},
    {2048, 1024, 1 << 30, 262208},
    {4, 256, 2240 << 10, 320},
};
TEST_EACH(workspace_leaves_memory_for_a_command, workspaces) {
    LzWorkspaceSize size = lz_limits_workspace(
        &(LzLimits){.memory = workspaces[_i].memory_mib << 20, .workspace = workspaces[_i].workspace_mib << 20});
    ck_assert_int_eq(size.bytes, workspaces[_i].bytes);
    ck_assert_int_eq(size.files, workspaces[_i].files);
}
