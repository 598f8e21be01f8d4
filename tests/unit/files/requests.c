/* The operations, from a client's request to its reading of the answer. */
#include "base/process.h"
#include "files/files.h"
#include "files/io.h"
#include "test.h"

#include <sys/mman.h>

static const char *output;

static const char *read_back(int fd, size_t *out_size) {
    lseek(fd, 0, SEEK_SET);
    return keep(lz_file_read_fd(fd, "it", out_size, NULL));
}

static bool serve(LzStart request, const char *input) {
    lz_autofd int in_fd = lz_fd_from_text(input);
    lz_autofd int out_fd = memfd_create("out", MFD_CLOEXEC);
    lz_autofd int err_fd = memfd_create("err", MFD_CLOEXEC);
    g_autoptr(LzReport) report = lz_report_new();
    size_t size = 0;
    pid_t pid = fork();
    if (pid == 0)
        _exit(dup2(in_fd, 0) < 0 || dup2(out_fd, 1) < 0 || dup2(err_fd, 2) < 0 ? 9 : lz_files_serve(&request));
    int status = lz_process_reap(pid);
    output = read_back(out_fd, NULL);
    const char *text = read_back(err_fd, &size);
    return lz_report_read(report, (LzBytes){text, size}, status, &error);
}

static mode_t mode_of(const char *path) {
    struct stat st = {0};
    lstat(path, &st);
    return st.st_mode;
}

#define assert_code(call, expected) ck_assert(!(call) && lz_forgive(&error, expected))

TEST(a_write_keeps_the_mode_and_follows_links) {
    test_write("real/tool", "old", 0710);
    ck_assert(symlink("real/tool", "link") == 0 && symlink("real/new/file", "dangling") == 0);
    assert_ok(serve(lz_files_write(arena, "link"), "new"));
    assert_ok(serve(lz_files_write(arena, "dangling"), "#!/bin/sh"));
    ck_assert_str_eq(test_contents("real/tool"), "new");
    ck_assert_uint_eq(mode_of("real/tool"), S_IFREG | 0710);
    ck_assert_uint_eq(mode_of("real/new/file"), S_IFREG | 0755);
    ck_assert(S_ISLNK(mode_of("link")));
    ck_assert_str_eq(test_join(test_list("real")), "new tool");
}

static const size_t sizes[] = {0, 1, LZ_CHUNK, 3 * LZ_CHUNK + 1};
TEST_EACH(a_write_keeps_a_files_other_names, sizes) {
    char *text = keep(g_strnfill(sizes[_i], 'x'));
    for (size_t i = 0; i < sizes[_i]; i++)
        text[i] = (char) ('a' + i % 23);
    test_write("one", "old", 0644);
    ck_assert(link("one", "two") == 0);
    assert_ok(serve(lz_files_write(arena, "one"), text));
    ck_assert(g_str_equal(test_contents("two"), text));
}

TEST(what_is_no_file_is_neither_read_nor_written) {
    ck_assert(mkfifo("fifo", 0666) == 0 && mkdir("dir", 0755) == 0 && symlink("loop", "loop") == 0);
    assert_code(serve(lz_files_read(arena, "fifo"), ""), LZ_FILES_INVALID);
    assert_code(serve(lz_files_read(arena, "loop"), ""), LZ_FILES_INVALID);
    assert_code(serve(lz_files_read(arena, "fifo/below"), ""), LZ_FILES_ABSENT);
    assert_code(serve(lz_files_write(arena, "fifo"), ""), LZ_FILES_INVALID);
    assert_code(serve(lz_files_write(arena, "dir"), ""), LZ_FILES_INVALID);
    assert_code(serve(lz_files_write(arena, "new/"), ""), LZ_FILES_INVALID);
}

TEST(the_workers_own_memory_is_out_of_reach) {
    ck_assert(symlink("/proc/self/maps", "file") == 0 && symlink("/proc", "dir") == 0);
    assert_code(serve(lz_files_read(arena, "file"), ""), LZ_FILES_FORBIDDEN);
    assert_code(serve(lz_files_read(arena, "dir/self/environ"), ""), LZ_FILES_FORBIDDEN);
    assert_code(serve(lz_files_write(arena, "dir/self/comm"), "x"), LZ_FILES_FORBIDDEN);
    assert_code(serve(lz_files_pack(arena, "dir", 1000), ""), LZ_FILES_FORBIDDEN);
}

TEST(a_shallow_listing_comes_in_pages) {
    for (char name = 'g'; name >= 'a'; name--)
        test_write(format("dir/%c", name), "12", 0640);
    assert_ok(serve(lz_files_read_shallow(arena, "dir", "61", 2), ""));
    ck_assert_str_eq(output + sizeof(LzReadHead),
                     test_json("{'entries':[{'name':'b','type':'file','size':2,'mode':416},"
                               "{'name':'c','type':'file','size':2,'mode':416}],'next':'63'}\n"));
    assert_ok(serve(lz_files_read_shallow(arena, "dir", "65", 2), ""));
    ck_assert(g_str_has_suffix(output + sizeof(LzReadHead), "\"next\":null}\n"));
}

TEST(a_delete_takes_a_tree_and_follows_no_link) {
    test_write("tree/closed/file", "", 0644);
    test_write("kept/file", "", 0644);
    ck_assert(chmod("tree/closed", 0) == 0 && symlink("../kept", "tree/link") == 0 && symlink("kept", "link") == 0);
    assert_ok(serve(lz_files_delete(arena, "tree/"), ""));
    assert_ok(serve(lz_files_delete(arena, "link"), ""));
    assert_code(serve(lz_files_delete(arena, "link"), ""), LZ_FILES_ABSENT);
    assert_code(serve(lz_files_delete(arena, "kept/.."), ""), LZ_FILES_INVALID);
    ck_assert_str_eq(test_join(test_list(".")), "kept");
    ck_assert_str_eq(test_join(test_list("kept")), "file");
}

TEST(with_workspace_only_nothing_is_changed_elsewhere) {
    test_write("file", "old", 0644);
    LzStart requests[] = {lz_files_write(arena, "file"), lz_files_write(arena, "new/file"),
                          lz_files_delete(arena, "file"), lz_files_unpack(arena, "new"), lz_files_unpack(arena, "")};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        requests[i].workspace_only = true;
        assert_code(serve(requests[i], "new"), LZ_FILES_FORBIDDEN);
    }
    ck_assert_str_eq(test_join(test_list(".")), "file");
    ck_assert_str_eq(test_contents("file"), "old");
}
