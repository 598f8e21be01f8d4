#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "sandbox/files.h"

#include <limits.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/sendfile.h>

enum { MAX_DEPTH = 64, MAX_WARNINGS = 10 };

typedef struct {
    int from_fd, to_fd;
    const char *name, *new_name, *shown;
    struct stat st;
    unsigned depth;
} Entry;

static bool leave(LzCopy *copy, const Entry *entry, const char *why) {
    if (++copy->warnings <= MAX_WARNINGS)
        lz_log_notice("'%s' is not copied: %s%s", entry->shown, why,
                      copy->warnings == MAX_WARNINGS ? "; any others are not named" : "");
    return true;
}

LzCopy lz_copy_inward(const LzWorkspace *workspace) {
    bool is_inside = workspace->userns_fd >= 0;
    return (LzCopy){.inward = true,
                    .uid = is_inside ? LZ_SANDBOX_ID : workspace->lease.uid,
                    .gid = is_inside ? LZ_SANDBOX_ID : workspace->lease.gid,
                    .own_uid = geteuid(),
                    .own_gid = getegid(),
                    .spared_fd = -1};
}

void lz_copy_act_as(const LzCopy *copy, bool maker) {
    int saved = errno;
    if (copy->inward) {
        setfsgid(maker ? copy->gid : copy->own_gid);
        setfsuid(maker ? copy->uid : copy->own_uid);
    }
    errno = saved;
}

/* A new file, so that nothing is written through a link that is there. Of the mode, only "executable" is kept. */
static int make_file(const LzCopy *copy, const Entry *entry) {
    mode_t mode = entry->st.st_mode & S_IXUSR ? 0777 : 0666;
    lz_copy_act_as(copy, true);
    int fd = !copy->inward && unlinkat(entry->to_fd, entry->new_name, 0) < 0 && errno != ENOENT
        ? -1
        : openat(entry->to_fd, entry->new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    lz_copy_act_as(copy, false);
    return fd;
}

static bool is_spared(const LzCopy *copy, const Entry *entry) {
    struct stat spared, there;
    return fstat(copy->spared_fd, &spared) == 0 && fstatat(entry->to_fd, entry->new_name, &there, 0) == 0
        && lz_path_same_file(&spared, &there);
}

static bool copy_file(LzCopy *copy, const Entry *entry, GError **error) {
    if (!copy->inward && entry->st.st_size > copy->room)
        return leave(copy, entry, "the outputs would be larger than the workspace");
    if (is_spared(copy, entry))
        return leave(copy, entry, "it would replace the verdict");
    copy->room -= entry->st.st_size;
    lz_autofd int from_fd =
        openat(entry->from_fd, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    lz_autofd int to_fd = from_fd < 0 ? -1 : make_file(copy, entry);
    ssize_t sent = to_fd < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(to_fd, from_fd, NULL, 1 << 30);
    return (sent == 0 && futimens(to_fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, entry->st.st_mtim}) == 0)
        || lz_fail(error, errno, "copy '%s'", entry->shown);
}

static bool copy_link(LzCopy *copy, const Entry *entry, GError **error) {
    g_autofree char *target = g_malloc0(PATH_MAX);
    bool read = readlinkat(entry->from_fd, entry->name, target, PATH_MAX - 1) > 0;
    lz_copy_act_as(copy, true);
    bool made = read && symlinkat(target, entry->to_fd, entry->new_name) == 0;
    lz_copy_act_as(copy, false);
    return made || lz_fail(error, errno, "copy '%s'", entry->shown);
}

bool lz_copy_carry_on(LzCopy *copy, GError **error) {
    if (copy->inward)
        return false;
    if (!copy->failure)
        copy->failure = g_steal_pointer(error);
    g_clear_error(error);
    return true;
}

static bool copy_entry(LzCopy *copy, Entry entry, GError **error);

static bool copy_directory(LzCopy *copy, const Entry *entry, GError **error) {
    if (entry->depth == MAX_DEPTH)
        return leave(copy, entry, "it is nested deeper than the limit of 64 levels");
    lz_copy_act_as(copy, true);
    bool made = mkdirat(entry->to_fd, entry->new_name, 0777) == 0 || errno == EEXIST;
    lz_copy_act_as(copy, false);
    int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    lz_autofd int to_fd = made ? openat(entry->to_fd, entry->new_name, flags) : -1;
    lz_autofd int from_fd = to_fd < 0 ? -1 : openat(entry->from_fd, entry->name, flags);
    if (from_fd < 0)
        return lz_fail(error, errno, "copy '%s'", entry->shown);
    g_auto(GStrv) names = lz_file_list(from_fd, ".", DT_UNKNOWN, error);
    for (char **name = names; name && *name; name++) {
        g_autofree char *shown = g_build_filename(entry->shown, *name, NULL);
        if (!copy_entry(copy, (Entry){from_fd, to_fd, *name, *name, shown, .depth = entry->depth + 1}, error)
            && !lz_copy_carry_on(copy, error))
            return false;
    }
    return names || lz_wrap(error, "copy '%s'", entry->shown);
}

static bool copy_entry(LzCopy *copy, Entry entry, GError **error) {
    struct stat parent;
    if (fstatat(entry.from_fd, entry.name, &entry.st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT && !copy->inward ? leave(copy, &entry, "the command did not make it")
                                                : lz_fail(error, errno, "copy '%s'", entry.shown);
    if (!copy->inward && (fstat(entry.from_fd, &parent) < 0 || parent.st_dev != entry.st.st_dev))
        return leave(copy, &entry, "it is a mount");
    if (S_ISREG(entry.st.st_mode))
        return copy_file(copy, &entry, error);
    if (S_ISDIR(entry.st.st_mode))
        return copy_directory(copy, &entry, error);
    if (S_ISLNK(entry.st.st_mode))
        return copy->inward ? copy_link(copy, &entry, error) : leave(copy, &entry, "it is a symbolic link");
    return leave(copy, &entry, "it is neither a file nor a directory");
}

bool lz_copy(LzCopy *copy, int from_fd, const char *name, int to_fd, const char *new_name, const char *shown,
             GError **error) {
    return copy_entry(copy, (Entry){from_fd, to_fd, name, new_name, shown, .depth = 0}, error);
}
