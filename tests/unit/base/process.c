#include "base/process.h"
#include "test.h"

static bool run(const char *script, int timeout, char **out) {
    const char *argv[] = {"sh", "-c", script, NULL}, *env[] = {"WORD=env", "PATH=/usr/bin:/bin", NULL};
    return lz_process_run(&(LzProgram){"/bin/sh", argv, env, "input\n", NULL, timeout}, out, &error);
}

TEST(program_gets_input_and_environment_but_no_other_fd) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(dup2(test_open_dir("."), 100), 100);
    assert_ok(run("read line; echo $line; echo $WORD >&2; test ! -e /proc/self/fd/100", 0, &output));
    ck_assert_str_eq(output, "input\nenv\n");
}

static const Case failures[] = {
    {"exit 3", "exit status 3"}, {"echo why >&2; exit 1", "exit status 1: why"}, {"kill -9 $$", "signal: killed"}};
TEST_EACH(failure_says_how_the_program_ended, failures) {
    assert_fails(run(failures[_i].given, 0, NULL), failures[_i].expected);
}

TEST(only_the_end_of_long_output_is_quoted) {
    assert_fails(run("printf %05000d 7; exit 1", 0, NULL), format("exit status 1: %02000d", 7));
}

TEST(program_is_killed_at_its_timeout) {
    assert_fails(run("exec sleep 600", 1, NULL), "killed after its timeout of 1 s");
}

TEST(missing_program_is_named) {
    LzProgram program = {.argv = test_words("./absent").items};
    assert_fails(lz_process_run(&program, NULL, &error), "exit status 127: exec './absent': No such file or directory");
}
