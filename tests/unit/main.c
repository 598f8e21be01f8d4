/* CK_RUN_CASE=base/json.c runs the tests of one module. */
#include "test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

LzArena *arena;
GError *error;
static Suite *suite;
static char *scratch;

static void set_up(void) {
    arena = lz_arena_new();
    char *directory = g_mkdtemp(format("%s/XXXXXX", scratch));
    ck_assert(directory && chdir(directory) == 0);
}

static void tear_down(void) {
    ck_assert_msg(!error, "an error was left: %s", error ? error->message : "");
    g_clear_pointer(&arena, lz_arena_free);
}

/* Runs before a static glib has set itself up. */
void test_register(const char *file, const TTest *test, int times) {
    static const char *last_file;
    static TCase *module;
    if (!suite)
        suite = suite_create("lazaret");
    if (g_strcmp0(file, last_file) != 0) {
        module = tcase_create(g_strrstr(file, "unit/") + strlen("unit/"));
        tcase_add_checked_fixture(module, set_up, tear_down);
        tcase_set_timeout(module, 300); /* Only against hangs. */
        suite_add_tcase(suite, module);
        last_file = file;
    }
    tcase_add_loop_test(module, test, 0, times);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *place) {
    return remove(path);
}

int main(void) {
    umask(022);
    scratch = g_dir_make_tmp("lazaret-unit-XXXXXX", NULL);
    if (!scratch) {
        perror("make a scratch directory");
        return EXIT_FAILURE;
    }
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_FORK); /* Tests close fds and change directory. */
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
