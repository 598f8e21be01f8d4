/* The directories that lead to the latest entry are kept open. Each gets its mode and time as the stream leaves it, so
 * nothing is remembered of the others. Modes, times and owners are set where the file system allows it. */
#include "files/unpack_parts.h"

typedef struct {
    char *name; /* NULL for the destination itself, whose fd is borrowed. */
    int fd;
    dev_t device;
    bool is_new;
    mode_t mode, last_mode;     /* Now, and for when it is left. */
    struct timespec last_mtime; /* Or UTIME_OMIT. */
} Level;

static Level *top_of(const LzUnpack *unpack) {
    return &g_array_index(unpack->levels, Level, unpack->levels->len - 1);
}

/* A set-group-id bit that a directory has inherited stays on the host. In a sandbox no call may name it. */
static mode_t mode_of(const LzUnpack *unpack, const struct stat *st) {
    return st->st_mode & (unpack->host ? 07777 : 01777);
}

static void leave_down_to(LzUnpack *unpack, guint count) {
    while (unpack->levels->len > count) {
        Level *level = top_of(unpack);
        if (level->last_mtime.tv_nsec != UTIME_OMIT)
            utimensat(level->fd, ".", (const struct timespec[]){{.tv_nsec = UTIME_OMIT}, level->last_mtime}, 0);
        if (level->last_mode != level->mode)
            lz_io_set_mode(level->fd, level->last_mode);
        if (level->name)
            close(level->fd);
        g_free(level->name);
        g_array_set_size(unpack->levels, unpack->levels->len - 1);
    }
}

void lz_unpack_leave_all(LzUnpack *unpack) {
    if (unpack->levels)
        leave_down_to(unpack, 0);
    g_clear_pointer(&unpack->levels, g_array_unref);
}

static void open_up(Level *level) {
    if ((level->mode & S_IRWXU) != S_IRWXU && lz_io_set_mode(level->fd, level->mode | S_IRWXU))
        level->mode |= S_IRWXU;
}

/* A stream may come back to a directory that it has left, and links always do. */
static bool has_been_left(const LzUnpack *unpack, const struct stat *st) {
    const struct timespec *start = &unpack->start, *changed = &st->st_ctim;
    return changed->tv_sec > start->tv_sec || (changed->tv_sec == start->tv_sec && changed->tv_nsec >= start->tv_nsec);
}

static void push(LzUnpack *unpack, const char *name, int fd, const struct stat *st, bool is_new) {
    mode_t mode = mode_of(unpack, st);
    Level level = {g_strdup(name), fd, st->st_dev, is_new, mode, mode, {.tv_nsec = UTIME_OMIT}};
    if (name && !is_new && has_been_left(unpack, st)) {
        level.last_mtime = st->st_mtim;
        open_up(&level);
    }
    g_array_append_val(unpack->levels, level);
}

static bool enter_child(LzUnpack *unpack, const char *name, mode_t mode) {
    const Level *parent = top_of(unpack);
    struct stat st;
    bool is_new = mkdirat(parent->fd, name, mode) == 0;
    int cause = errno;
    lz_autofd int fd = openat(parent->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && !is_new && errno == ENOENT)
        errno = cause;
    if (fd < 0 || fstat(fd, &st) < 0)
        return false;
    if (!S_ISDIR(st.st_mode)) {
        errno = S_ISLNK(st.st_mode) ? ELOOP : ENOTDIR;
        return false;
    }
    if (!unpack->enters_mounts && st.st_dev != parent->device) {
        errno = EPERM;
        return false;
    }
    if (is_new && unpack->uid != (uid_t) -1)
        (void) !fchownat(fd, "", unpack->uid, unpack->gid, AT_EMPTY_PATH);
    unpack->entries_left -= is_new;
    push(unpack, name, g_steal_fd(&fd), &st, is_new);
    return true;
}

static bool enter_root(LzUnpack *unpack) {
    struct stat st;
    if (unpack->levels)
        return true;
    if (fstat(unpack->root_fd, &st) < 0)
        return false;
    unpack->levels = g_array_new(false, false, sizeof(Level));
    push(unpack, NULL, unpack->root_fd, &st, unpack->root_is_new);
    return true;
}

int lz_unpack_enter_parent(LzUnpack *unpack, const char *path) {
    g_autofree char *copy = g_strdup(path);
    guint depth = 1;
    if (!enter_root(unpack))
        return -1;
    for (char *rest = copy, *name = strsep(&rest, "/"); rest; name = strsep(&rest, "/"), depth++) {
        if (depth < unpack->levels->len && g_str_equal(g_array_index(unpack->levels, Level, depth).name, name))
            continue;
        leave_down_to(unpack, depth);
        if (!enter_child(unpack, name, 0777))
            return -1;
    }
    leave_down_to(unpack, depth);
    return top_of(unpack)->fd;
}

static mode_t choose_mode(const LzUnpack *unpack, const Level *level, mode_t wanted) {
    if (!unpack->host)
        return wanted;
    mode_t allowed = level->is_new ? ~unpack->umask : level->last_mode;
    return (wanted & allowed) | (level->mode & 07000);
}

bool lz_unpack_directory(LzUnpack *unpack, const LzTarEntry *entry, GError **error) {
    bool is_root = g_str_equal(entry->path, ".");
    if (lz_unpack_enter_parent(unpack, entry->path) < 0
        || (!is_root && !enter_child(unpack, lz_last_name(entry->path), (entry->mode & 0777) | S_IRWXU)))
        return lz_unpack_fail(unpack, entry->path, error);
    Level *level = top_of(unpack);
    level->last_mtime = entry->mtime;
    if (!is_root || level->is_new) {
        level->last_mode = choose_mode(unpack, level, entry->mode);
        open_up(level);
    }
    return true;
}
