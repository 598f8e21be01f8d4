/* Which symbolic links may arrive on the host: those that lead to something that was asked for, without ever rising
 * above the destination.
 *
 * ".." counts only after real directories. Those are never replaced, whereas a link or a missing name could later, even
 * in another run, become a link to elsewhere. A link may still lead out by way of another that is made after it and one
 * that was there before, so each is checked again once all are made. Until then they wait in a file. */
#include "files/files.h"
#include "files/unpack_parts.h"

#include <stdlib.h>

enum { MAX_STEPS = 256 };
#define LEADS_OUT "it is a symbolic link that leads out of the tree"

/* A place below the destination that is named by no link, and the work that is left to spend. */
typedef struct {
    int root_fd;
    GString *at;
    int steps_left;
} Trail;

static void step_up(Trail *trail) {
    const char *slash = strrchr(trail->at->str, '/');
    g_string_truncate(trail->at, slash ? (size_t) (slash - trail->at->str) : 0);
}

/* Moves from a link to where it leads. */
static bool follow(Trail *trail, const char *target) {
    g_autofree char *copy = g_strdup(target);
    bool may_rise = true;
    if (!*target || *target == '/')
        return false;
    step_up(trail);
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, "/");
        struct stat st = {0};
        if (!*name || g_str_equal(name, "."))
            continue;
        if (--trail->steps_left < 0)
            return false;
        if (g_str_equal(name, "..")) {
            if (!may_rise || !trail->at->len)
                return false;
            step_up(trail);
            continue;
        }
        g_string_append_printf(trail->at, "%s%s", trail->at->len ? "/" : "", name);
        if (fstatat(trail->root_fd, trail->at->str, &st, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT
            && errno != ENOTDIR)
            return false;
        may_rise = may_rise && S_ISDIR(st.st_mode);
        g_autofree char *next = S_ISLNK(st.st_mode) ? lz_io_read_link(trail->root_fd, trail->at->str) : NULL;
        if (S_ISLNK(st.st_mode) && (!next || !follow(trail, next)))
            return false;
    }
    return true;
}

static bool stays_inside(const LzUnpack *unpack, const LzTarEntry *link) {
    g_autoptr(GString) at = g_string_new(link->path);
    return follow(&(Trail){unpack->root_fd, at, MAX_STEPS}, link->target)
        && lz_files_is_asked(unpack->names, at->len ? at->str : ".");
}

static bool is_there(int dir_fd, const LzTarEntry *link) {
    g_autofree char *target = lz_io_read_link(dir_fd, lz_last_name(link->path));
    return g_strcmp0(target, link->target) == 0;
}

static bool open_list(LzUnpack *unpack, int dir_fd) {
    LzDraft draft = LZ_NO_DRAFT;
    if (lz_draft_open(&draft, dir_fd))
        unpack->links = fdopen(draft.fd, "w+");
    if (!unpack->links)
        lz_draft_clear(&draft);
    return unpack->links != NULL;
}

bool lz_unpack_defer_symlink(LzUnpack *unpack, const LzTarEntry *entry, GError **error) {
    int dir_fd = lz_unpack_enter_parent(unpack, entry->path);
    if (dir_fd >= 0 && is_there(dir_fd, entry)) /* Then nothing arrives, wherever it leads. */
        return true;
    return (dir_fd >= 0 && (unpack->links || open_list(unpack, dir_fd))
            && fwrite(&entry->mtime, sizeof entry->mtime, 1, unpack->links) == 1
            && fprintf(unpack->links, "%s%c%s%c", entry->path, 0, entry->target, 0) > 0)
        || lz_unpack_fail(unpack, entry->path, error);
}

static char *read_string(FILE *file) {
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&text, &capacity, 0, file);
    char *copy = size > 0 && !text[size - 1] ? g_strdup(text) : NULL;
    free(text);
    return copy;
}

static void for_each_link(LzUnpack *unpack, void (*act)(LzUnpack *unpack, const LzTarEntry *link)) {
    struct timespec mtime;
    /* A write that has failed leaves a gap. Beyond that a target, which may be anything, would be read as a path. */
    errno = EIO;
    if (fseek(unpack->links, 0, SEEK_SET) < 0 || ferror(unpack->links)) {
        lz_unpack_fail(unpack, "the symbolic links", NULL);
        return;
    }
    while (fread(&mtime, sizeof mtime, 1, unpack->links) == 1) {
        g_autofree char *path = read_string(unpack->links);
        g_autofree char *target = read_string(unpack->links);
        if (path && target)
            act(unpack, &(LzTarEntry){.type = LZ_TAR_SYMLINK, .path = path, .target = target, .mtime = mtime});
    }
}

static void make_if_safe(LzUnpack *unpack, const LzTarEntry *link) {
    if (stays_inside(unpack, link))
        lz_unpack_symlink(unpack, link, NULL);
    else
        lz_report_leave(unpack->report, link->path, LEADS_OUT);
}

static void remove_if_unsafe(LzUnpack *unpack, const LzTarEntry *link) {
    int dir_fd = stays_inside(unpack, link) ? -1 : lz_unpack_enter_parent(unpack, link->path);
    if (dir_fd < 0 || !is_there(dir_fd, link))
        return;
    if (unlinkat(dir_fd, lz_last_name(link->path), 0) == 0)
        lz_report_leave(unpack->report, link->path, LEADS_OUT);
    else
        lz_unpack_fail(unpack, link->path, NULL);
}

void lz_unpack_make_deferred(LzUnpack *unpack) {
    for_each_link(unpack, make_if_safe);
    for_each_link(unpack, remove_if_unsafe);
}
