#include "files/tar.h"
#include "base/process.h"
#include "test.h"

static bool note_entry(void *text, const LzTarEntry *entry, GError **unused) {
    g_string_append_printf(text, "%c %s>%s %o %ld.%09ld:", "fdsho"[entry->type], entry -> path, entry -> target,
                           entry -> mode, entry -> mtime.tv_sec, entry->mtime.tv_nsec);
    return true;
}

static bool note_content(void *text, LzBytes piece, GError **unused) {
    return g_string_append_len(text, piece.data, (gssize) piece.size) != NULL;
}

static bool note_end(void *text, GError **unused) {
    return g_string_append_c(text, '\n') != NULL;
}

static void note_comment(void *text, LzBytes comment) {
    g_string_append_printf(text, "# %.*s", (int) comment.size, (const char *) comment.data);
}

/* A line for each entry, or NULL. */
static const char *decode(const void *data, size_t size, size_t step) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(LzTarReader) reader =
        lz_tar_reader_new(&(LzTarHandlers){note_entry, note_content, note_end, note_comment}, text);
    for (size_t at = 0; at < size; at += step)
        if (!lz_tar_reader_push(reader, (LzBytes){(const char *) data + at, MIN(step, size - at)}, &error))
            return NULL;
    return lz_tar_reader_finish(reader, &error) ? format("%s", text->str) : NULL;
}

static const char *shell(const char *script) {
    char *output = NULL;
    g_autofree char *here = g_get_current_dir();
    assert_ok(lz_process_run(&(LzProgram){.argv = (const char *[]){"sh", "-ec", script, NULL}, .directory = here},
                             &output, &error));
    return keep(output);
}

static const char *decode_file(const char *path) {
    size_t size = 0;
    const char *data = keep(lz_file_read(AT_FDCWD, path, &size, NULL));
    return decode(data, size, size);
}

static const size_t steps[] = {1, 7, 512, 1 << 20};
TEST_EACH(what_is_written_is_read_in_pieces_of_any_size, steps) {
    g_autoptr(GByteArray) tar = g_byte_array_new();
    const char *name = keep(g_strnfill(300, '\xff'));
    lz_tar_add_header(tar, &(LzTarEntry){LZ_TAR_DIRECTORY, "d", NULL, 0555, 0, {-2, 250000000}});
    lz_tar_add_header(tar, &(LzTarEntry){LZ_TAR_SYMLINK, name, name, 0777, 0, {INT64_C(1) << 34, 1}});
    lz_tar_add_file(tar, "d/a=b\n", (LzBytes){"text", 4});
    lz_tar_add_end(tar);
    lz_tar_add_comment(tar, "last words");
    ck_assert_pstr_eq(decode(tar->data, tar->len, steps[_i]),
                      format("d d> 555 -2.250000000:\ns %s>%s 777 17179869184.000000001:\n"
                             "f d/a=b\n> 644 0.000000000:text\n# last words",
                             name, name));
}

TEST(a_record_counts_its_own_digits_at_every_length) {
    for (size_t length = 95; length < 1100; length++) {
        g_autoptr(GByteArray) tar = g_byte_array_new();
        const char *name = keep(g_strnfill(length, 'n'));
        lz_tar_add_file(tar, name, (LzBytes){0});
        lz_tar_add_end(tar);
        ck_assert_pstr_eq(decode(tar->data, tar->len, tar->len), format("f %s> 644 0.000000000:\n", name));
    }
}

TEST(a_stream_that_is_cut_anywhere_before_its_end_is_refused) {
    g_autoptr(GByteArray) tar = g_byte_array_new();
    lz_tar_add_file(tar, keep(g_strnfill(200, 'n')), (LzBytes){"text", 4});
    size_t whole = tar->len + LZ_TAR_BLOCK;
    lz_tar_add_end(tar);
    for (size_t size = 0; size < whole; size++)
        assert_fails(decode(tar->data, size, 100), "the tar stream is cut short");
}

TEST(a_damaged_header_is_refused) {
    g_autoptr(GByteArray) tar = g_byte_array_new();
    lz_tar_add_file(tar, "name", (LzBytes){0});
    tar->data[0]++;
    assert_fails(decode(tar->data, tar->len, 100), "this is not a tar stream, or it is compressed or damaged");
}

static const char *const formats[] = {"gnu", "pax", "ustar"};
TEST_EACH(long_names_of_gnu_tar_are_read, formats) {
    const char *dir = keep(g_strnfill(90, 'd')), *name = format("%s/%s", dir, dir);
    shell(format("mkdir %s; printf text >%s; mkfifo fifo; tar --format=%s --mtime=@5 -cf tar %s fifo", dir, name,
                 formats[_i], name));
    ck_assert_pstr_eq(decode_file("tar"), format("f %s> 644 5.000000000:text\no fifo> 644 5.000000000:\n", name));
}

TEST(binary_numbers_of_gnu_tar_are_read) {
    shell("touch a; tar --format=gnu --mtime=@-7 -cf tar a");
    ck_assert_pstr_eq(decode_file("tar"), "f a> 644 -7.000000000:\n");
}

TEST(a_sparse_entry_is_never_taken_for_a_file) {
    shell("truncate -s 1M a; tar --sparse --format=gnu -cf gnu a; tar --sparse --format=pax -cf pax a");
    assert_fails(decode_file("gnu"), "the tar stream has a sparse file: make it without --sparse");
    ck_assert(g_str_has_prefix(decode_file("pax"), "o a>"));
}

TEST(gnu_tar_reads_what_is_written_without_a_word) {
    g_autoptr(GByteArray) tar = g_byte_array_new();
    const char *name = keep(g_strnfill(200, '\xfe'));
    lz_tar_add_header(tar, &(LzTarEntry){LZ_TAR_FILE, name, NULL, 0640, 0, {1000000000, 123456789}});
    lz_tar_add_end(tar);
    lz_tar_add_comment(tar, "last words");
    assert_ok(lz_file_publish(AT_FDCWD, "tar", tar->data, tar->len, 0600, &error));
    ck_assert_str_eq(g_strchomp((char *) shell(format("tar -xpf tar 2>&1; stat -c '%%a %%.9Y' %s", name))),
                     "640 1000000000.123456789");
}

static const Case paths[] = {
    {"./a//b/", "a/b"}, {"./", "."}, {"", "."}, {"..a/b..", "..a/b.."}, {"/a", NULL}, {"a/../b", NULL}, {"..", NULL},
};
TEST_EACH(a_path_is_cleaned_or_refused, paths) {
    ck_assert_pstr_eq(keep(lz_tar_clean_path(paths[_i].given)), paths[_i].expected);
}
