/* A tar stream from a hostile sandbox, unpacked by the host's rules, and a worker's report. Checksums are put right
 * first, or no change to a header would get past them. */
#include "base/file.h"
#include "base/text.h"
#include "files/tar_header.h"
#include "files/unpack.h"
#include "fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *tree;

static void repair_checksums(char *data, size_t size) {
    for (size_t at = 0; at + LZ_TAR_BLOCK <= size; at += LZ_TAR_BLOCK) {
        LzTarHeader *header = (LzTarHeader *) (data + at);
        if (memcmp(header->magic, "ustar", strlen("ustar")) == 0)
            snprintf(header->checksum, sizeof header->checksum, "%06o", lz_tar_checksum(header));
    }
}

static void open_up(int dir_fd, const char *name) {
    g_assert(fchmodat(dir_fd, name, 0700, 0) == 0);
    lz_autofd int fd = openat(dir_fd, name, O_PATH | O_CLOEXEC);
    g_auto(GStrv) below = lz_file_list(fd, ".", DT_DIR, NULL);
    for (char **each = below; *each; each++)
        open_up(fd, *each);
}

static int check_entry(const char *path, const struct stat *st, int type, struct FTW *place) {
    g_autofree char *real = realpath(path, NULL);
    g_assert(S_ISREG(st->st_mode) || S_ISDIR(st->st_mode) || S_ISLNK(st->st_mode));
    g_assert(!(st->st_mode & (S_ISUID | S_ISGID)));
    g_assert(place->level == 0 || (lz_text_path_within(path, tree) && (!real || lz_text_path_within(real, tree))));
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    GError *error = NULL;
    g_autofree char *stream = g_memdup2(data, size), *out = g_canonicalize_filename("out", NULL);
    g_autoptr(LzReport) report = lz_report_new();
    LzHostRules rules = {.names = LZ_STRINGS("t"), .max_bytes = 1 << 20, .spared_fd = -1};
    repair_checksums(stream, size);
    g_assert(mkdir(out, 0700) == 0);
    lz_autofd int dir_fd = open(out, O_PATH | O_CLOEXEC);

    LzUnpack *unpack = lz_unpack_new_on_host(dir_fd, &rules, report);
    size_t first = size / 3;
    bool is_whole = lz_unpack_push(unpack, (LzBytes){stream, first}, &error)
        && (!size || lz_unpack_push(unpack, (LzBytes){stream + first, size - first}, &error))
        && lz_unpack_finish(unpack, &error);
    fuzz_outcome(is_whole, &error);
    lz_unpack_free(unpack);

    tree = g_build_filename(out, "t", NULL);
    open_up(AT_FDCWD, out);
    nftw(out, check_entry, 16, FTW_PHYS);
    g_assert(lz_file_remove_tree(AT_FDCWD, out, NULL));
    g_free(tree);

    lz_report_read(report, (LzBytes){data, size}, 1, NULL);
    g_autoptr(GString) text = lz_report_format(report, NULL);
    g_assert(text->len <= LZ_MAX_REPORT && g_utf8_validate(text->str, (gssize) text->len, NULL));
    return 0;
}
