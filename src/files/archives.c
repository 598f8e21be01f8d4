/* PACK and UNPACK in the sandbox: which trees they are of, and by which rules. */
#include "base/text.h"
#include "files/operations.h"
#include "files/pack.h"
#include "files/unpack.h"
#include "files/walk.h"

#include <string.h>

bool lz_serve_pack(const LzFileRequest *request, LzReport *report, GError **error) {
    LzPackRules rules = {request->max_bytes, request->max_count, .changes_modes = !request->workspace_only};
    g_autoptr(LzPack) pack = lz_pack_new(STDOUT_FILENO, rules, report);
    g_autofree char *top = lz_files_top_name(request->path);
    g_auto(LzPlace) place = LZ_NO_PLACE;
    struct stat st;
    if (!lz_place_find(request->path, (LzPlaceRules){.follows = true}, &place, error))
        return false;
    if (fstatat(place.dir_fd, place.name, &st, AT_SYMLINK_NOFOLLOW) < 0
        || (!(rules.changes_modes && st.st_uid == geteuid()) && faccessat(place.dir_fd, place.name, R_OK, 0) < 0))
        return lz_place_fail_to_open(request->path, error);
    if (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
        return lz_fail(error, LZ_FILES_INVALID, "'%s' is neither a file nor a directory", request->path);
    if (!lz_pack_add(pack, place.dir_fd, place.name, top, error))
        return false;
    g_autoptr(GString) left_out = lz_report_format(report, NULL);
    return lz_pack_finish(pack, left_out->str, error);
}

/* Whether it comes as part of another, or has come before. */
static bool is_repeated(LzStrings names, const char *const *name) {
    LZ_EACH (other, names) {
        bool is_same = g_str_equal(*other, *name);
        if (is_same ? other < name : g_str_equal(*other, ".") || lz_text_path_within(*name, *other))
            return true;
    }
    return false;
}

static bool add_output(LzPack *pack, int workspace_fd, const char *path, LzReport *report, GError **error) {
    g_autofree char *name = g_path_get_basename(path);
    lz_autofd int dir_fd = lz_walk_open_parent(workspace_fd, path);
    struct stat workspace, dir, st;
    const char *why = NULL;
    if (dir_fd < 0 && (errno == ENOTDIR || errno == ELOOP))
        why = "it lies behind a link, or the command made no such directory";
    else if (dir_fd < 0 || fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || fstat(dir_fd, &dir) < 0
             || fstat(workspace_fd, &workspace) < 0)
        why = errno == ENOENT ? "the command did not make it" : strerror(errno);
    else if (dir.st_dev != workspace.st_dev || lz_walk_is_mount(dir_fd, dir.st_dev, &st))
        why = "it is a mount";
    if (why)
        lz_report_leave(report, path, why);
    return why || lz_pack_add(pack, dir_fd, name, path, error);
}

static bool pack_outputs(const LzFileRequest *request, bool is_flat, LzReport *report, GError **error) {
    LzPackRules rules = {request->max_bytes, request->max_count, .is_flat = is_flat, .changes_modes = true};
    g_autoptr(LzPack) pack = lz_pack_new(STDOUT_FILENO, rules, report);
    lz_autofd int workspace_fd = open(request->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (workspace_fd < 0)
        return lz_place_fail_to_open(request->path, error);
    LZ_EACH (name, request->names) {
        g_autofree char *clean = lz_tar_clean_path(*name);
        if (g_strcmp0(clean, *name) != 0)
            return lz_fail(error, LZ_FILES_INVALID, "'%s' is not a plain name in %s", *name, request->path);
        if (!is_repeated(request->names, name) && !add_output(pack, workspace_fd, *name, report, error))
            return false;
    }
    return lz_pack_finish(pack, NULL, error);
}

bool lz_serve_pack_outputs(const LzFileRequest *request, LzReport *report, GError **error) {
    return pack_outputs(request, false, report, error);
}

bool lz_serve_pack_flat(const LzFileRequest *request, LzReport *report, GError **error) {
    return pack_outputs(request, true, report, error);
}

static bool push(void *unpack, LzBytes piece, GError **error) {
    return lz_unpack_push(unpack, piece, error);
}

bool lz_serve_unpack(const LzFileRequest *request, LzReport *report, GError **error) {
    LzPlaceRules rules = {.makes_parents = true, .workspace_only = request->workspace_only};
    g_autofree char *inside = g_build_filename(request->path, ".", NULL);
    g_auto(LzPlace) place = LZ_NO_PLACE;
    bool is_new = access(request->path, F_OK) < 0;
    if (!lz_place_find(inside, rules, &place, error))
        return false;
    g_autoptr(LzUnpack) unpack = lz_unpack_new_inside(place.dir_fd, is_new, !request->workspace_only, report);
    return lz_io_take_input(push, unpack, error) && lz_unpack_finish(unpack, error);
}
