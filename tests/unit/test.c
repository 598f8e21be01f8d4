#include "test.h"

char *test_json(const char *text) {
    return g_strdelimit(keep(g_strdup(text)), "'", '"');
}

bool test_read(const LzType *type, const char *text, void *out) {
    memset(out, 0, type->size);
    return lz_schema_read(arena, type, test_json(text), strlen(text), out, &error);
}

static LzStrings adopt(char **words) {
    for (char **word = words; *word; word++)
        lz_arena_keep(arena, *word);
    return (LzStrings){lz_arena_keep(arena, words), g_strv_length(words)};
}

LzStrings test_words(const char *text) {
    return adopt(g_strsplit(text, " ", -1));
}

const char *test_join(LzStrings words) {
    return words.count ? keep(g_strjoinv(" ", (char **) words.items)) : "";
}

void test_write(const char *path, const char *text, mode_t mode) {
    ck_assert_int_eq(g_mkdir_with_parents(keep(g_path_get_dirname(path)), 0755), 0);
    lz_autofd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    ck_assert(fd >= 0 && lz_fd_write_all(fd, text, strlen(text)));
}

const char *test_contents(const char *path) {
    char *text = NULL;
    ck_assert_msg(g_file_get_contents(path, &text, NULL, NULL), "cannot read '%s'", path);
    return keep(text);
}

static int compare(const void *a, const void *b) {
    return strcmp(*(char *const *) a, *(char *const *) b);
}

LzStrings test_list(const char *path) {
    char **names = lz_file_list(AT_FDCWD, path, DT_UNKNOWN, &error);
    assert_ok(names);
    qsort(names, g_strv_length(names), sizeof *names, compare);
    return adopt(names);
}

int test_open_dir(const char *path) {
    ck_assert_int_eq(g_mkdir_with_parents(path, 0755), 0);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ck_assert_int_ge(fd, 0);
    return fd;
}
