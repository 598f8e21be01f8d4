/* What can be checked of --in and --out before a sandbox is made. */
#include "client/transfer.h"
#include "base/file.h"
#include "files/files.h"
#include "policy/apply.h"
#include "sandbox/reach.h"

#include <sys/stat.h>

static bool check_input(const LzTransfer *transfer, const char *input, GError **error) {
    struct stat st;
    if (stat(input, &st) < 0)
        return lz_fail(error, errno, "open '%s'", input);
    if (!lz_reach_check(transfer->policy, input, LZ_NO_LINK, error))
        return lz_wrap(error, "'%s'", input);
    return S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)
        || lz_fail(error, 0, "'%s' is neither a file nor a directory; a pipe can be stdin", input);
}

/* Of two things that would go to one place. Directories are merged, unless what is in them clashes. */
static bool clash(const char *one, const char *other, int stat_flags) {
    struct stat one_st, other_st;
    if (fstatat(AT_FDCWD, one, &one_st, stat_flags) < 0 || fstatat(AT_FDCWD, other, &other_st, stat_flags) < 0)
        return false;
    if (!S_ISDIR(one_st.st_mode) || !S_ISDIR(other_st.st_mode))
        return true;
    g_auto(GStrv) names = lz_file_list(AT_FDCWD, other, DT_UNKNOWN, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *in_one = g_build_filename(one, *name, NULL);
        g_autofree char *in_other = g_build_filename(other, *name, NULL);
        if (clash(in_one, in_other, AT_SYMLINK_NOFOLLOW))
            return true;
    }
    return false;
}

/* Whether one is the contents of a directory, which has something that clashes with the other. */
static bool holds_rival(const char *one, const char *other) {
    g_autofree char *one_name = lz_files_top_name(one), *other_name = lz_files_top_name(other);
    g_autofree char *rival = g_build_filename(one, other_name, NULL);
    return g_str_equal(one_name, ".") && clash(rival, other, 0);
}

static bool inputs_clash(const char *one, const char *other) {
    g_autofree char *one_name = lz_files_top_name(one), *other_name = lz_files_top_name(other);
    if (g_str_equal(one_name, other_name))
        return clash(one, other, 0);
    return holds_rival(one, other) || holds_rival(other, one);
}

bool lz_transfer_check(const LzTransfer *transfer, GError **error) {
    LZ_EACH (input, transfer->inputs) {
        if (!check_input(transfer, *input, error))
            return lz_wrap(error, "--in");
        for (const char **earlier = transfer->inputs.items; earlier < input; earlier++)
            if (inputs_clash(*earlier, *input))
                return lz_fail(error, 0, "--in: '%s' has the name of an earlier input", *input);
    }
    LZ_EACH (output, transfer->outputs) {
        g_autofree char *name = lz_files_name(*output);
        if (!name)
            return lz_fail(error, 0, "--out: '%s' is not a name in " LZ_WORKSPACE, *output);
    }
    return true;
}
