#include "storage/tree.h"
#include "test.h"

static bool copy(int64_t most) {
    ck_assert(mkdir("to", 0755) == 0 && mkdir("links", 0755) == 0);
    LzAllowance allowance = {test_open_dir("."), .most = most};
    return lz_tree_copy(test_open_dir("from"), test_open_dir("to"), test_open_dir("links"), &allowance, &error);
}

TEST(copy_keeps_holes_and_links_and_follows_none) {
    struct stat one, other;
    test_write("from/d/file", "text", 0751);
    test_write("outside", "secret", 0600);
    ck_assert(link("from/d/file", "from/twin") == 0 && symlink("../outside", "from/link") == 0);
    ck_assert(truncate("from/twin", INT64_C(1) << 40) == 0);
    assert_ok(copy(1 << 20));
    ck_assert(stat("to/d/file", &one) == 0 && stat("to/twin", &other) == 0 && one.st_ino == other.st_ino);
    ck_assert(one.st_size == INT64_C(1) << 40 && one.st_blocks < 2048 && (one.st_mode & ALLPERMS) == 0751);
    ck_assert_str_eq(keep(g_file_read_link("to/link", NULL)), "../outside");
}
END_TEST

TEST(copy_stops_at_its_allowance) {
    test_write("from/file", keep(g_strnfill(100000, 'x')), 0644);
    ck_assert(!copy(50000) && error->code == EDQUOT);
    g_clear_error(&error);
}
END_TEST

TEST(merge_applies_whiteouts_and_replacements) {
    test_write("to/kept", "old", 0644);
    test_write("to/deleted/file", "old", 0644);
    test_write("to/becomes-directory", "old", 0644);
    test_write("to/both/old", "old", 0644);
    test_write("from/becomes-directory/file", "new", 0644);
    test_write("from/both/new", "new", 0644);
    assert_ok(lz_tree_make_whiteout(test_open_dir("from"), "deleted", &error));
    assert_ok(lz_tree_merge(test_open_dir("from"), test_open_dir("to"), true, &error));
    ck_assert_str_eq(test_join(test_list("to")), "becomes-directory both kept");
    ck_assert_str_eq(test_join(test_list("to/both")), "new old");
    ck_assert_str_eq(test_contents("to/becomes-directory/file"), "new");
}
END_TEST
