/* Each test runs in a process of its own, in an empty directory, with a fresh arena and no error. */
#pragma once

#include "base/file.h"
#include "base/schema.h"

#include <check.h>
#include <sys/stat.h>

extern LzArena *arena;
extern GError *error;

/* START_TEST, but registered as well, so that none can be left out. Check gives the body the round as _i. */
#define TEST_TIMES(name, times)                                                                                        \
    static const TTest *name;                                                                                          \
    __attribute__((constructor)) static void register_##name(void) {                                                   \
        test_register(__FILE__, name, (int) (times));                                                                  \
    }                                                                                                                  \
    START_TEST(name)
#define TEST(name) TEST_TIMES(name, 1)
#define TEST_EACH(name, table) TEST_TIMES(name, G_N_ELEMENTS(table))
void test_register(const char *file, const TTest *test, int times);

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        bool succeeded = (call);                                                                                       \
        ck_assert_msg(succeeded && !error, "%s: %s", #call, error ? error->message : "failed");                        \
    } while (0)

#define assert_fails(call, words)                                                                                      \
    do {                                                                                                               \
        ck_assert_msg(!(call), "%s succeeded", #call);                                                                 \
        ck_assert_pstr_eq(error ? error->message : NULL, words);                                                       \
        g_clear_error(&error);                                                                                         \
    } while (0)

#define keep(text) ((char *) lz_arena_keep(arena, text))
#define format(...) lz_arena_printf(arena, __VA_ARGS__)

typedef struct {
    const char *given, *expected;
} Case;

/* These take JSON with ' for ", which spares the backslashes. */
char *test_json(const char *text);
bool test_read(const LzType *type, const char *text, void *out);

LzStrings test_words(const char *text);
const char *test_join(LzStrings words);

/* Files in the test's directory. Writing makes the parents, and a list is sorted. */
void test_write(const char *path, const char *text, mode_t mode);
const char *test_contents(const char *path);
LzStrings test_list(const char *path);
int test_open_dir(const char *path);
