/* Streams that only a hostile sandbox would send, unpacked by the host's rules into "out". */
#include "files/unpack.h"
#include "files/tar.h"
#include "test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

static GByteArray *tar;
static LzHostRules rules;
static const char *left_out, *limit;

static void add(LzTarType type, const char *path, const char *target, uint32_t mode) {
    if (!tar)
        tar = g_byte_array_new();
    lz_tar_add_header(tar, &(LzTarEntry){type, path, target, mode, type == LZ_TAR_FILE ? 3 : 0, {1000, 5}});
    if (type == LZ_TAR_FILE) {
        g_byte_array_append(tar, (const guint8 *) "new", 3);
        lz_tar_add_padding(tar, 3);
    }
}

#define add_file(path) add(LZ_TAR_FILE, path, NULL, 0644)
#define add_link(path, target) add(LZ_TAR_SYMLINK, path, target, 0777)

/* Sets left_out and limit. */
static bool unpack_as_it_is(const char *names) {
    g_autoptr(GByteArray) stream = g_steal_pointer(&tar);
    g_autoptr(LzReport) report = lz_report_new();
    mkdir("out", 0755);
    lz_autofd int dir_fd = open("out", O_PATH | O_CLOEXEC);
    rules.names = test_words(names);
    rules.max_bytes = rules.max_bytes ? rules.max_bytes : 1 << 20;
    rules.spared_fd = rules.spared_fd ? rules.spared_fd : -1;
    g_autoptr(LzUnpack) it = lz_unpack_new_on_host(dir_fd, &rules, report);
    bool succeeded = lz_unpack_push(it, (LzBytes){stream->data, stream->len}, &error) && lz_unpack_finish(it, &error);
    left_out = test_join(lz_report_left_out(report).left_out_paths);
    limit = keep(g_strdup(lz_report_limit(report)));
    return succeeded;
}

static bool unpack(const char *names) {
    lz_tar_add_end(tar);
    return unpack_as_it_is(names);
}

static struct stat status_of(const char *path) {
    struct stat st = {0};
    lstat(path, &st);
    return st;
}

#define assert_mode(path, mode) ck_assert_uint_eq(status_of(path).st_mode & 07777, mode)
#define assert_holds(dir, names) ck_assert_str_eq(test_join(test_list(dir)), names)

TEST(only_what_was_asked_for_is_taken) {
    add_file("asked/a");
    add_file("asked2");
    add_file("../escaped");
    add_file("asked/../other");
    add_file("/asked/b");
    assert_ok(unpack("asked"));
    ck_assert_str_eq(left_out, "asked2 ../escaped asked/../other /asked/b");
    assert_holds(".", "out");
    assert_holds("out", "asked");
    assert_holds("out/asked", "a");
}

TEST(no_mode_is_widened) {
    test_write("out/private/env", "old", 0600);
    test_write("out/script", "old", 0640);
    test_write("out/twin", "old", 0600);
    ck_assert(chmod("out/private", 0700) == 0);
    add(LZ_TAR_DIRECTORY, ".", NULL, 0);
    add(LZ_TAR_DIRECTORY, "private", NULL, 07777);
    add(LZ_TAR_FILE, "private/env", NULL, 0666);
    add(LZ_TAR_FILE, "script", NULL, 06777);
    add(LZ_TAR_FILE, "fresh", NULL, 06777);
    add_file("first");
    add(LZ_TAR_HARD_LINK, "twin", "first", 0644);
    assert_ok(unpack("."));
    assert_mode("out", 0755);
    assert_mode("out/private", 0700);
    assert_mode("out/private/env", 0600);
    assert_mode("out/script", 0750);
    assert_mode("out/fresh", 0755);
    assert_mode("out/twin", 0600);
}

TEST(a_read_only_directory_keeps_its_mode_and_time_though_the_stream_comes_back_to_it) {
    add(LZ_TAR_DIRECTORY, "d", NULL, 0555);
    add_link("d/link", "file");
    add_file("other");
    add_file("d/file");
    assert_ok(unpack("."));
    assert_holds("out/d", "file link");
    assert_mode("out/d", 0555);
    ck_assert_int_eq(status_of("out/d").st_mtime, 1000);
    ck_assert(chmod("out/d", 0755) == 0);
}

static const Case links[] = {
    {"file", ""},
    {"../tree/file", ""},
    {"sub/../file", ""},
    {".", ""},
    {"missing/x", ""},
    {"inner/file", ""},
    {"/etc/passwd", "tree/it"},
    {"..", "tree/it"},
    {"../env", "tree/it"},
    {"../../out/tree", "tree/it"},
    {"inner/..", "tree/it"},
    {"old", "tree/it"},
    {"old/x", "tree/it"},
    {"missing/../file", "tree/it"},
    {"it", "tree/it"},
    {"later/old", "tree/it"},
    {"", "tree/it"},
};
TEST_EACH(a_link_arrives_only_if_it_leads_to_what_was_asked_for, links) {
    test_write("out/tree/sub/file", "old", 0644);
    ck_assert(symlink("/etc", "out/tree/old") == 0 && symlink("/etc", "out/tree/sub/old") == 0);
    add_link("tree/inner", ".");
    add_link("tree/it", links[_i].given);
    add_link("tree/later", "sub");
    add_file("tree/file");
    assert_ok(unpack("tree"));
    ck_assert_str_eq(left_out, links[_i].expected);
    ck_assert(S_ISLNK(status_of("out/tree/it").st_mode) == !*links[_i].expected);
}

TEST(a_link_is_checked_against_the_last_of_the_links_that_it_leads_through) {
    test_write("out/bad/keep", "", 0644);
    ck_assert(symlink("/etc", "out/bad/x") == 0);
    add(LZ_TAR_DIRECTORY, "good", NULL, 0755);
    add_link("via", "good");
    add_link("it", "via/x");
    add_link("via", "bad");
    assert_ok(unpack("."));
    assert_holds("out", "bad good via");
}

TEST(a_link_that_is_there_already_stays_wherever_it_leads) {
    ck_assert(mkdir("out", 0755) == 0 && symlink("/usr/bin/python3", "out/python") == 0);
    add_link("python", "/usr/bin/python3");
    assert_ok(unpack("."));
    ck_assert_str_eq(left_out, "");
    assert_holds("out", "python");
}

TEST(nothing_is_written_through_a_link) {
    test_write("private/key", "old", 0644);
    ck_assert(mkdir("out", 0755) == 0 && symlink("../private", "out/dir") == 0);
    ck_assert(symlink("../private/key", "out/soft") == 0 && link("private/key", "out/hard") == 0);
    add_file("dir/key");
    add(LZ_TAR_DIRECTORY, "dir", NULL, 0700);
    add_file("soft");
    add_file("hard");
    assert_fails(unpack("."), "copy 'dir/key': it leads through a symbolic link");
    ck_assert_str_eq(test_contents("private/key"), "old");
    assert_mode("private", 0755);
    ck_assert_str_eq(test_contents("out/soft"), "new");
    ck_assert_str_eq(test_contents("out/hard"), "new");
}

TEST(a_hard_link_is_only_to_a_file_of_the_stream) {
    test_write("out/tree/secret", "old", 0600);
    test_write("out/env", "old", 0600);
    add_file("tree/file");
    add(LZ_TAR_HARD_LINK, "tree/good", "tree/file", 0644);
    add(LZ_TAR_HARD_LINK, "tree/a", "tree/secret", 0644);
    add(LZ_TAR_HARD_LINK, "tree/b", "env", 0644);
    add(LZ_TAR_HARD_LINK, "tree/c", "/etc/passwd", 0644);
    assert_ok(unpack("tree"));
    ck_assert_str_eq(left_out, "tree/a tree/b tree/c");
    ck_assert_uint_eq(status_of("out/tree/good").st_nlink, 2);
}

TEST(the_verdict_is_replaced_by_nothing) {
    test_write("out/verdict", "old", 0644);
    rules.spared_fd = open("out/verdict", O_RDONLY | O_CLOEXEC);
    add_file("other");
    add_file("verdict");
    add(LZ_TAR_HARD_LINK, "verdict", "other", 0644);
    add_link("verdict", "other");
    assert_ok(unpack("."));
    ck_assert_str_eq(left_out, "verdict verdict verdict");
    ck_assert_str_eq(test_contents("out/verdict"), "old");
}

TEST(a_link_on_the_way_to_the_verdict_stays) {
    test_write("out/real/deep/verdict", "old", 0644);
    ck_assert(symlink("real", "out/way") == 0 && symlink("other", "out/aside") == 0);
    rules.spared_fd = open("out/way/deep/verdict", O_RDONLY | O_CLOEXEC);
    add_file("other/deep/verdict");
    add_link("way", "other");
    add_link("aside", "real");
    assert_ok(unpack("."));
    ck_assert_str_eq(left_out, "way");
    ck_assert_str_eq(test_contents("out/way/deep/verdict"), "old");
}

TEST(a_set_id_file_gets_no_other_name) {
    test_write("out/tool", "old", 0755);
    ck_assert(chmod("out/tool", 04755) == 0);
    ck_assert(utimensat(AT_FDCWD, "out/tool", (const struct timespec[]){{1000, 5}, {1000, 5}}, 0) == 0);
    add(LZ_TAR_HARD_LINK, "twin", "tool", 0755);
    assert_ok(unpack("."));
    ck_assert_str_eq(left_out, "twin");
    assert_holds("out", "tool");
}

static void push_added(LzUnpack *it) {
    g_autoptr(GByteArray) stream = g_steal_pointer(&tar);
    lz_unpack_push(it, (LzBytes){stream->data, stream->len}, &error);
}

TEST(no_link_is_made_if_the_disk_was_full_while_they_waited) {
    g_autoptr(LzReport) report = lz_report_new();
    struct rlimit usual;
    ck_assert(mkdir("out", 0755) == 0 && getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    rules = (LzHostRules){.names = test_words("."), .max_bytes = 1 << 20, .spared_fd = -1};
    g_autoptr(LzUnpack) it = lz_unpack_new_on_host(test_open_dir("out"), &rules, report);
    for (int i = 0; i < 500; i++)
        add_link("a-name-with-16-b", "../escaped");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1012 /* A whole number of records. */, usual.rlim_max});
    push_added(it);
    setrlimit(RLIMIT_FSIZE, &usual); /* Before any assertion, which writes to a file. */
    for (int i = 0; i < 500; i++)
        add_link("a-name-with-16-b", "../escaped");
    add_link("harmless", ".");
    lz_tar_add_end(tar);
    push_added(it);
    ck_assert(!error && !lz_unpack_finish(it, NULL));
    assert_holds(".", "out");
    assert_holds("out", "");
}

TEST(the_size_is_bounded) {
    rules.max_bytes = 7;
    add_file("a");
    add_file("b");
    add_file("c");
    assert_ok(unpack("."));
    assert_holds("out", "a b");
    ck_assert_pstr_eq(limit, "the outputs would be larger than the workspace");
}

TEST(a_stream_that_never_ends_is_refused) {
    static const char zeros[1 << 20];
    g_autoptr(LzReport) report = lz_report_new();
    g_autoptr(LzUnpack) it = lz_unpack_new_on_host(AT_FDCWD, &rules, report);
    for (int i = 0; i < 1000 && !error; i++)
        lz_unpack_push(it, (LzBytes){zeros, sizeof zeros}, &error);
    assert_fails(!error, "the sandbox sends more than its files can be");
}

static const char *const cut_names[] = {"old", "fresh"};
TEST_EACH(a_cut_stream_leaves_no_part_of_a_file, cut_names) {
    test_write("out/old", "old", 0644);
    add_file(cut_names[_i]);
    g_byte_array_set_size(tar, tar->len - LZ_TAR_BLOCK + 1);
    assert_fails(unpack_as_it_is("."), "the tar stream is cut short");
    assert_holds("out", "old");
    ck_assert_str_eq(test_contents("out/old"), "old");
}

TEST(a_tree_can_take_another_name) {
    rules.new_name = "copy";
    add(LZ_TAR_DIRECTORY, "tree", NULL, 0700);
    add_file("tree/a");
    add(LZ_TAR_HARD_LINK, "tree/b", "tree/a", 0644);
    add_link("tree/c", "../tree/a");
    assert_ok(unpack("tree"));
    assert_holds("out/copy", "a b");
    assert_mode("out/copy", 0700);
}
