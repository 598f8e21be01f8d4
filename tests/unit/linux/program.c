#include "linux/program.h"
#include "test.h"

static const Case environments[] = {
    {"A=1 AB=2 A=3 HOME=/h", "A=3 AB=2 HOME=/h"}, {"", "HOME=/home/u"}, {"HOME=/h HOME= B=", "HOME=/home/u B="}};
TEST_EACH(last_value_wins_and_home_is_filled_in, environments) {
    test_write("etc/passwd", "u:x:7:7::/home/u:/bin/sh\n", 0644);
    LzStrings env = lz_program_environment(arena, test_words(environments[_i].given), test_open_dir("."), 7);
    ck_assert_str_eq(test_join(env), environments[_i].expected);
}

TEST(fifo_for_passwd_does_not_block) {
    ck_assert(mkdir("etc", 0755) == 0 && mkfifo("etc/passwd", 0644) == 0);
    ck_assert_str_eq(test_join(lz_program_environment(arena, (LzStrings){0}, test_open_dir("."), 0)), "HOME=/");
}

TEST(lookup_passes_over_what_cannot_run) {
    test_write("a/tool", "", 0644);
    test_write("b/tool/file", "", 0644);
    test_write("c/tool", "", 0755);
    ck_assert_pstr_eq(lz_program_find(arena, "tool", test_words("PATH=a:b:c"), &error), "c/tool");
}

static const Case failures[] = {
    {"absent", "exec: \"absent\": executable file not found in $PATH"},
    {"./absent", "exec ./absent: no such file or directory"},
    {"plain", "exec bin/plain: permission denied"},
    {"./bin", "exec ./bin: is a directory: permission denied"},
};
TEST_EACH(lookup_fails_in_the_words_that_engines_match, failures) {
    test_write("bin/plain", "", 0644);
    assert_fails(lz_program_find(arena, failures[_i].given, test_words("PATH=bin"), &error), failures[_i].expected);
}
