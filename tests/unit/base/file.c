#include "test.h"

TEST(publish_replaces_a_file_and_leaves_no_temporary) {
    struct stat st;
    test_write("dir/file", "something longer", 0644);
    assert_ok(lz_file_publish(AT_FDCWD, "dir/file", "new", 3, 0600, &error));
    ck_assert_str_eq(test_contents("dir/file"), "new");
    ck_assert_str_eq(test_join(test_list("dir")), "file");
    ck_assert(stat("dir/file", &st) == 0 && st.st_mode == (S_IFREG | 0600));
}

TEST(publish_does_not_write_through_a_symlink) {
    test_write("canary", "safe", 0644);
    ck_assert(symlink("canary", "file") == 0);
    assert_ok(lz_file_publish(AT_FDCWD, "file", "new", 3, 0600, &error));
    ck_assert_str_eq(test_contents("canary"), "safe");
}

TEST(publish_names_the_path_it_cannot_write) {
    assert_fails(lz_file_publish(AT_FDCWD, "no/file", "", 0, 0600, &error),
                 "write 'no/file': No such file or directory");
}

TEST(read_is_limited_to_16_mib) {
    size_t size = 0;
    test_write("big", "", 0644);
    ck_assert(truncate("big", 16 << 20) == 0);
    assert_ok(keep(lz_file_read(AT_FDCWD, "big", &size, &error)));
    ck_assert_uint_eq(size, 16 << 20);
    ck_assert(truncate("big", (16 << 20) + 1) == 0);
    assert_fails(lz_file_read(AT_FDCWD, "big", NULL, &error), "'big' is larger than the limit of 16 MiB");
}
