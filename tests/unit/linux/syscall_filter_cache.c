#include "linux/syscall_filter.h"
#include "test.h"

#include <stdio.h>

#define CACHE ".seccomp@cache"

static const char base[] =
    "{'defaultAction': 'SCMP_ACT_ERRNO', 'defaultErrnoRet': 1, 'architectures': ['SCMP_ARCH_X86'],"
    "'syscalls': [{'names': ['read', 'write'], 'action': 'SCMP_ACT_TRACE', 'errnoRet': 2,"
    "'args': [{'index': 0, 'value': 7, 'valueTwo': 3, 'op': 'SCMP_CMP_MASKED_EQ'}]}]}";

/* The filter for the base profile with one change, as text to compare. */
static const char *get(const char *from, const char *to) {
    g_autoptr(GString) text = g_string_new(base);
    LzSeccomp profile;
    LzFilter filter;
    ck_assert(!from || g_string_replace(text, from, to, 1) == 1);
    assert_ok(test_read(&lz_seccomp_type, text->str, &profile));
    assert_ok(lz_filter_get(arena, &profile, AT_FDCWD, &filter, &error));
    return keep(g_base64_encode((const guchar *) filter.items, filter.count * sizeof *filter.items));
}

/* Dates the only entry to 1970, so that a miss shows by replacing it. */
static const char *age_entry(void) {
    LzStrings entries = test_list(CACHE);
    ck_assert_uint_eq(entries.count, 1);
    const char *path = format(CACHE "/%s", entries.items[0]);
    ck_assert(utimensat(AT_FDCWD, path, (struct timespec[2]){0}, 0) == 0);
    return path;
}

static bool was_replaced(const char *path) {
    struct stat st;
    ck_assert(lstat(path, &st) == 0);
    return st.st_mtime != 0;
}

TEST(same_profile_is_a_hit) {
    const char *cold = get(NULL, NULL), *entry = age_entry();
    ck_assert_str_eq(get(NULL, NULL), cold);
    ck_assert(!was_replaced(entry));
}

static const LzPair changes[] = {
    {"ACT_ERRNO", "ACT_TRAP"},
    {"Ret': 1", "Ret': 5"},
    {"X86", "ARM"},
    {"'SCMP_ARCH_X86'", ""},
    {"read", "close"},
    {"'read', 'write'", "'rea', 'dwrite'"},
    {"'read', ", ""},
    {"TRACE", "LOG"},
    {"Ret': 2", "Ret': 5"},
    {"'index': 0", "'index': 1"},
    {": 7", ": 4294967303"},
    {": 3", ": 1"},
    {"MASKED_EQ", "EQ"},
    {"'args'", "'ignored'"},
    {"'args': [", "'args': [{'index': 1, 'op': 'SCMP_CMP_EQ'}, "},
    {"'syscalls': [", "'syscalls': [{'names': ['dup'], 'action': 'SCMP_ACT_LOG'}, "},
};
TEST_EACH(any_change_gives_another_entry, changes) {
    const char *before = get(NULL, NULL);
    ck_assert_str_ne(get(changes[_i].key, changes[_i].value), before);
    ck_assert_uint_eq(test_list(CACHE).count, 2);
}

enum { EMPTY, ONLY_DIGEST, CUT, LONGER, BAD_DIGEST, BAD_PROGRAM, WRITABLE, DAMAGES };
TEST_TIMES(damaged_entry_is_a_miss, DAMAGES) {
    const char *cold = get(NULL, NULL), *entry = age_entry();
    lz_autofd int fd = open(entry, O_RDWR | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END), at = _i == BAD_DIGEST ? 0 : size - 1;
    unsigned char byte = 0;
    if (_i <= LONGER)
        ck_assert(ftruncate(fd, (off_t[]){0, 32, size - 8, size + 8}[_i]) == 0);
    else if (_i == WRITABLE)
        ck_assert(fchmod(fd, 0620) == 0);
    else
        ck_assert(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(unsigned char){byte ^ 1}, 1, at) == 1);
    age_entry();
    ck_assert_str_eq(get(NULL, NULL), cold);
    ck_assert(was_replaced(entry));
}

TEST(entry_of_another_profile_is_a_miss) {
    get("TRACE", "ALLOW");
    ck_assert(rename(age_entry(), "other") == 0);
    const char *cold = get(NULL, NULL), *entry = age_entry();
    ck_assert(rename("other", entry) == 0);
    ck_assert_str_eq(get(NULL, NULL), cold);
}

TEST(directory_that_others_can_write_is_not_used) {
    ck_assert(mkdir(CACHE, 0700) == 0 && chmod(CACHE, 0777) == 0);
    get(NULL, NULL);
    ck_assert_uint_eq(test_list(CACHE).count, 0);
}
