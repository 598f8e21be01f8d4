/* The test's directory stands for the hierarchies, with plain files in place of the kernel's. */
#include "cgroup/groups.h"
#include "test.h"

static LzCgroup cgroup;

static void fake_dir(const char *path) {
    static const LzPair files[] = {{"tasks", ""},
                                   {"cgroup.procs", ""},
                                   {"cgroup.subtree_control", ""},
                                   {"pids.current", "0\n"},
                                   {"pids.events", "max 2\n"},
                                   {"memory.events", "oom 1\noom_kill 3\noom_group_kill 0\n"},
                                   {"memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n"}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        test_write(format("%s/%s", path, files[i].key), files[i].value, 0644);
}

/* With no hierarchies it is v2. */
static LzGroups *groups_in(const char *hierarchies, LzGroupsKind kind) {
    cgroup.v2 = !hierarchies;
    LzStrings names = test_words(cgroup.v2 ? "v2" : hierarchies);
    LZ_EACH (name, names) {
        lz_list_append(arena, cgroup.dirs, ((LzCgroupDir){.controllers = cgroup.v2 ? "" : *name, .path = *name}));
        fake_dir(*name);
        fake_dir(format("%s/0", *name));
        fake_dir(format("%s/1", *name));
    }
    return lz_groups_new(&cgroup, kind);
}

static LzGroup *take(LzGroups *groups) {
    LzGroup *group = NULL;
    assert_ok((group = lz_groups_take(groups, &error)));
    return group;
}

static const struct {
    const char *hierarchies;
    LzGroupsKind kind;
    const char *entries;
} layouts[] = {
    {"freezer cpu cpuacct memory pids", LZ_GROUPS_MANY,
     "pids/0/tasks memory/0/tasks cpuacct/0/tasks cpu/tasks freezer/tasks"},
    {"cpu,cpuacct memory pids", LZ_GROUPS_MANY, "pids/0/tasks memory/0/tasks cpu,cpuacct/0/tasks"},
    {"cpu,cpuacct memory pids", LZ_GROUPS_ONE, "pids/tasks memory/tasks cpu,cpuacct/tasks"},
    {NULL, LZ_GROUPS_MANY, "v2/0/cgroup.procs"},
    {NULL, LZ_GROUPS_ONE, "v2/cgroup.procs"},
};
TEST_EACH(process_enters_each_hierarchy_with_a_limit_once, layouts) {
    LzGroups *groups = groups_in(layouts[_i].hierarchies, layouts[_i].kind);
    int fds[LZ_MAX_GROUP_FDS];
    size_t count = lz_group_entry_fds(take(groups), fds), skipped = strlen(keep(g_get_current_dir())) + 1;
    LzStrings paths = {0};
    for (size_t i = 0; i < count; i++)
        lz_list_append(arena, paths, keep(g_file_read_link(format("/proc/self/fd/%d", fds[i]), NULL)) + skipped);
    ck_assert_str_eq(test_join(paths), layouts[_i].entries);
    lz_groups_free(groups);
}

TEST(group_is_used_again_only_once_it_is_released_and_empty) {
    LzGroups *groups = groups_in(NULL, LZ_GROUPS_MANY);
    LzGroup *first = take(groups);
    ck_assert_str_eq(test_contents("v2/cgroup.subtree_control"), "+memory +pids");
    assert_ok(lz_file_write(AT_FDCWD, "v2/0/pids.current", "1", &error));
    assert_ok(lz_file_write(AT_FDCWD, "v2/0/cgroup.procs", "2\n", &error));
    lz_group_release(first);
    ck_assert(lz_groups_have_background(groups));
    ck_assert_ptr_ne(take(groups), first);
    assert_ok(lz_file_write(AT_FDCWD, "v2/0/pids.current", "0", &error));
    ck_assert(!lz_groups_have_background(groups));
    ck_assert_ptr_eq(take(groups), first);
    lz_groups_free(groups);
}

static const struct {
    const char *hierarchies;
    int64_t oom_kills, unplaced_forks;
} totals[] = {{"memory pids", 6, 0}, {NULL, 3, 2}};
TEST_EACH(totals_add_what_the_kernel_does_not, totals) {
    LzGroups *groups = groups_in(totals[_i].hierarchies, LZ_GROUPS_MANY);
    int64_t unplaced_forks = -1;
    take(groups);
    LzGroupUsage total = lz_groups_usage(groups, &unplaced_forks);
    ck_assert_int_eq(total.oom_kills, totals[_i].oom_kills);
    ck_assert_int_eq(total.refused_forks, 4);
    ck_assert_int_eq(unplaced_forks, totals[_i].unplaced_forks);
    lz_groups_free(groups);
}
