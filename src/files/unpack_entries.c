/* Makes files and links. Each is a new inode, so nothing is written through a link of either kind that was there. */
#include "base/path.h"
#include "base/text.h"
#include "files/unpack_parts.h"
#include "files/walk.h"

static char *path_of(int fd) {
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return lz_io_read_link(AT_FDCWD, link);
}

static bool leads_above(int dir_fd, const char *name, int file_fd) {
    lz_autofd int fd = openat(dir_fd, name, O_PATH | O_CLOEXEC);
    g_autofree char *directory = path_of(fd);
    g_autofree char *file = path_of(file_fd);
    return directory && file && lz_text_path_within(file, directory);
}

/* The spared file, or a link to it. Also a link to a directory that holds it, or its path could come to name another.
 */
static bool is_spared(const LzUnpack *unpack, int dir_fd, const char *name) {
    struct stat spared, there;
    if (!unpack->host || fstat(unpack->host->spared_fd, &spared) < 0 || fstatat(dir_fd, name, &there, 0) < 0)
        return false;
    if (S_ISDIR(there.st_mode))
        return leads_above(dir_fd, name, unpack->host->spared_fd);
    return lz_path_same_file(&spared, &there);
}

static bool leave(const LzUnpack *unpack, const LzTarEntry *entry, const char *why) {
    lz_report_leave(unpack->report, entry->path, why);
    return true;
}

#define SPARED "it would replace the verdict"

/* On the host, nobody else gains access to a name, except to run what they could read. old may be NULL. */
static mode_t allowed_mode(const LzUnpack *unpack, const struct stat *old) {
    if (!unpack->host)
        return 01777;
    if (!old || !S_ISREG(old->st_mode))
        return 0777 & ~unpack->umask;
    return S_IRWXU | (old->st_mode & 0077) | (old->st_mode & 0044) >> 2;
}

static bool start_replacing(LzUnpack *unpack, const LzTarEntry *entry, int dir_fd) {
    struct stat old;
    if (fstatat(dir_fd, lz_last_name(entry->path), &old, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return false;
    }
    unpack->file.mode = entry->mode & allowed_mode(unpack, &old);
    return lz_draft_open(&unpack->file.draft, dir_fd);
}

/* A new file is written under its own name, which is quicker. It is a draft all the same, and goes if we fail. */
bool lz_unpack_file(LzUnpack *unpack, const LzTarEntry *entry, GError **error) {
    const char *name = lz_last_name(entry->path);
    int dir_fd = lz_unpack_enter_parent(unpack, entry->path);
    int fd = dir_fd < 0 ? -1 : openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode & 0777);
    unpack->file.replaces = fd < 0 && errno == EEXIST;
    if (fd >= 0) {
        unpack->file.draft = (LzDraft){dir_fd, fd, g_strdup(name)};
        unpack->file.mode = entry->mode & allowed_mode(unpack, NULL);
    } else if (unpack->file.replaces && is_spared(unpack, dir_fd, name)) {
        return leave(unpack, entry, SPARED);
    } else if (!unpack->file.replaces || !start_replacing(unpack, entry, dir_fd)) {
        lz_draft_clear(&unpack->file.draft);
        return lz_unpack_fail(unpack, entry->path, error);
    }
    unpack->file.path = g_strdup(entry->path);
    unpack->file.mtime = entry->mtime;
    return true;
}

void lz_unpack_file_abandon(LzUnpack *unpack) {
    lz_draft_clear(&unpack->file.draft);
    g_clear_pointer(&unpack->file.path, g_free);
}

static bool fail_file(LzUnpack *unpack, GError **error) {
    bool goes_on = lz_unpack_fail(unpack, unpack->file.path, error);
    lz_unpack_file_abandon(unpack);
    return goes_on;
}

bool lz_unpack_file_content(void *data, LzBytes piece, GError **error) {
    LzUnpack *unpack = data;
    return !unpack->file.path || lz_fd_write_all(unpack->file.draft.fd, piece.data, piece.size)
        || fail_file(unpack, error);
}

bool lz_unpack_file_end(void *data, GError **error) {
    LzUnpack *unpack = data;
    LzDraft *draft = &unpack->file.draft;
    bool replaces = unpack->file.replaces;
    if (!unpack->file.path)
        return true;
    if (replaces && !lz_draft_name(draft))
        return fail_file(unpack, error);
    /* Some file systems have no owners or modes. */
    if (unpack->uid != (uid_t) -1)
        (void) !fchown(draft->fd, unpack->uid, unpack->gid);
    if (replaces || unpack->file.mode & (unpack->umask | S_ISVTX))
        fchmod(draft->fd, unpack->file.mode);
    futimens(draft->fd, (const struct timespec[]){{.tv_nsec = UTIME_OMIT}, unpack->file.mtime});
    if (close(g_steal_fd(&draft->fd)) < 0 || (replaces && !lz_draft_commit(draft, lz_last_name(unpack->file.path))))
        return fail_file(unpack, error);
    g_clear_pointer(&draft->name, g_free);
    g_clear_pointer(&unpack->file.path, g_free);
    return true;
}

bool lz_unpack_symlink(LzUnpack *unpack, const LzTarEntry *entry, GError **error) {
    const char *name = lz_last_name(entry->path);
    int dir_fd = lz_unpack_enter_parent(unpack, entry->path);
    if (dir_fd < 0)
        return lz_unpack_fail(unpack, entry->path, error);
    if (is_spared(unpack, dir_fd, name))
        return leave(unpack, entry, SPARED);
    if (symlinkat(entry->target, dir_fd, name) < 0
        && (errno != EEXIST || unlinkat(dir_fd, name, 0) < 0 || symlinkat(entry->target, dir_fd, name) < 0))
        return lz_unpack_fail(unpack, entry->path, error);
    if (unpack->uid != (uid_t) -1)
        (void) !fchownat(dir_fd, name, unpack->uid, unpack->gid, AT_SYMLINK_NOFOLLOW);
    utimensat(dir_fd, name, (const struct timespec[]){{.tv_nsec = UTIME_OMIT}, entry->mtime}, AT_SYMLINK_NOFOLLOW);
    return true;
}

/* On the host the target must be a file of this stream. So it must have the entry's time, which a sandbox does not know
 * of a file that it was not given, and no set-id bit. Some file systems keep less than nanoseconds. */
static bool may_link_to(const LzUnpack *unpack, const LzTarEntry *entry, const struct stat *target) {
    const struct timespec *time = &target->st_mtim;
    bool has_its_time =
        time->tv_sec == entry->mtime.tv_sec && (!time->tv_nsec || time->tv_nsec / 100 == entry->mtime.tv_nsec / 100);
    return !unpack->host || (S_ISREG(target->st_mode) && !(target->st_mode & (S_ISUID | S_ISGID)) && has_its_time);
}

/* Makes way for another name of the target, which then may not be more open than the old file was. */
static bool remove_old(const LzUnpack *unpack, int dir_fd, const char *name, const struct stat *old, int target_fd) {
    struct stat target;
    mode_t allowed = allowed_mode(unpack, old);
    return fstat(target_fd, &target) == 0
        && (!(target.st_mode & 0777 & ~allowed) || lz_io_set_mode(target_fd, target.st_mode & allowed))
        && unlinkat(dir_fd, name, 0) == 0;
}

bool lz_unpack_hard_link(LzUnpack *unpack, const LzTarEntry *entry, GError **error) {
    const char *name = lz_last_name(entry->path), *target_name = lz_last_name(entry->target);
    struct stat target, old;
    lz_autofd int from_fd = lz_walk_open_parent(unpack->root_fd, entry->target);
    lz_autofd int target_fd = from_fd < 0 ? -1 : openat(from_fd, target_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (target_fd < 0 || fstat(target_fd, &target) < 0 || !may_link_to(unpack, entry, &target)
        || is_spared(unpack, from_fd, target_name))
        return leave(unpack, entry, "it is a hard link to a file that was not copied");
    int dir_fd = lz_unpack_enter_parent(unpack, entry->path);
    bool exists = dir_fd >= 0 && fstatat(dir_fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && lz_path_same_file(&old, &target))
        return true;
    if (exists && is_spared(unpack, dir_fd, name))
        return leave(unpack, entry, SPARED);
    return (dir_fd >= 0 && (!exists || remove_old(unpack, dir_fd, name, &old, target_fd))
            && linkat(from_fd, target_name, dir_fd, name, 0) == 0)
        || lz_unpack_fail(unpack, entry->path, error);
}
