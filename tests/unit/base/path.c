#include "base/path.h"
#include "test.h"

/* The canary lies beside the root, where each of these links leads if the host resolves it. */
static int make_tree(void) {
    test_write("canary/secret", "outside", 0644);
    test_write("root/canary/secret", "inside", 0644);
    ck_assert(symlink(format("%s/canary", keep(g_get_current_dir())), "root/absolute") == 0);
    ck_assert(symlink("../canary", "root/up") == 0 && symlink("../../canary/new", "root/canary/dangling") == 0);
    ck_assert(symlink("loop", "root/loop") == 0 && symlink("missing/../spiral", "root/spiral") == 0);
    return test_open_dir("root");
}

static const char *const escapes[] = {"/canary/secret", "../canary/secret", "up/secret", "up/../../canary/secret"};
TEST_EACH(open_stays_in_the_root, escapes) {
    int fd = lz_path_open(make_tree(), escapes[_i], O_RDONLY, 0);
    ck_assert_pstr_eq(keep(lz_file_read_fd(fd, "secret", NULL, &error)), "inside");
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
}

TEST(absolute_link_does_not_reach_the_host) {
    ck_assert(lz_path_open(make_tree(), "absolute/secret", O_RDONLY, 0) < 0 && errno == ENOENT);
}

TEST(open_beneath_refuses_to_leave) {
    ck_assert(lz_path_open_beneath(make_tree(), "up/secret", O_RDONLY) < 0 && errno == EXDEV);
}

static const Case made[] = {{"/a/b/c", "a/b/c"},
                            {"a//b/", "a/b"},
                            {"../canary/new", "canary/new"},
                            {"up/new", "canary/new"},
                            {"canary/dangling", "canary/new"},
                            {"canary/dangling/x", "canary/new/x"},
                            {"absolute/new", NULL}};
TEST_EACH(make_creates_only_in_the_root, made) {
    const char *place = made[_i].expected ? made[_i].expected : format("%s/canary/new", keep(g_get_current_dir()));
    mode_t type = _i % 2 ? S_IFDIR : S_IFREG;
    struct stat got, wanted;
    ck_assert_int_eq(fstat(lz_path_make(make_tree(), made[_i].given, type), &got), 0);
    ck_assert_int_eq(lstat(format("root/%s", place), &wanted), 0);
    ck_assert(got.st_ino == wanted.st_ino && (got.st_mode & S_IFMT) == type);
    ck_assert_str_eq(test_join(test_list("canary")), "secret");
}

static const char *const loops[] = {"loop", "loop/below", "spiral"};
TEST_EACH(make_gives_up_on_a_loop, loops) {
    ck_assert_int_eq(lz_path_make(make_tree(), loops[_i], S_IFDIR), -1);
    ck_assert_int_eq(errno, ELOOP);
}
