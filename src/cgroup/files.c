#include "cgroup/files.h"
#include "base/text.h"

#include <string.h>

const LzCgroupDir *lz_cgroup_find(const LzCgroup *cgroup, const char *controller) {
    LZ_EACH (dir, cgroup->dirs)
        if (cgroup->v2 || lz_text_has_word(dir->controllers, ',', controller))
            return dir;
    return NULL;
}

const LzCgroupDir *lz_cgroup_dir_of(const LzCgroup *cgroup, const char *file) {
    g_autofree char *controller = g_strndup(file, strcspn(file, "."));
    return lz_cgroup_find(cgroup, controller);
}

char *lz_cgroup_read(const LzCgroupDir *dir, const char *file) {
    g_autofree char *path = dir ? g_strconcat(dir->path, "/", file, NULL) : NULL;
    char *text = path ? lz_file_read(AT_FDCWD, path, NULL, NULL) : NULL;
    return text ? g_strchomp(text) : NULL;
}

bool lz_cgroup_write(const LzCgroupDir *dir, const char *file, const char *text, GError **error) {
    g_autofree char *path = g_strconcat(dir->path, "/", file, NULL);
    return lz_file_write(AT_FDCWD, path, text, error);
}

bool lz_cgroup_read_number(const LzCgroupDir *dir, const char *file, const char *key, uint64_t *out) {
    g_autofree char *text = lz_cgroup_read(dir, file);
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        if (key && (!g_str_equal(strsep(&line, " "), key) || !line))
            continue;
        *out = UINT64_MAX;
        return g_str_equal(line, "max") || lz_text_unsigned(line, UINT64_MAX, out);
    }
    return false;
}

bool lz_cgroup_memberships(LzArena *arena, const char *process, LzPairs *out, GError **error) {
    char *rest =
        lz_arena_keep(arena, lz_file_read(AT_FDCWD, lz_arena_printf(arena, "/proc/%s/cgroup", process), NULL, error));
    if (!rest)
        return false;
    *out = (LzPairs){0};
    for (char *line = NULL; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line)
            lz_list_append(arena, *out, ((LzPair){controllers, line}));
    }
    return true;
}

bool lz_cgroup_forgive_removal(GError **error) {
    return lz_forgive(error, ENOENT) || lz_forgive(error, ENODEV);
}

/* Makes *fd the directory name, relative to itself. */
static bool move_to(int *fd, const char *name, GError **error) {
    int next = openat(*fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0)
        return lz_fail(error, errno, "open cgroup '%s'", name);
    lz_fd_clear(fd);
    *fd = next;
    return true;
}

/* With one fd that goes down and comes up again, since the workload may have chosen the depth. */
static bool walk_below(int *fd, LzCgroupVisitor *visit, void *data, GError **error) {
    g_auto(GStrv) children = lz_file_list(*fd, ".", DT_DIR, error);
    if (!children)
        return lz_cgroup_forgive_removal(error);
    for (char **child = children; *child; child++) {
        bool walked = move_to(fd, *child, error) && walk_below(fd, visit, data, error) && move_to(fd, "..", error)
            && visit(*fd, *child, data, error);
        if (!walked && !lz_cgroup_forgive_removal(error))
            return false;
    }
    return true;
}

bool lz_cgroup_walk(const char *path, LzCgroupVisitor *visit, void *data, GError **error) {
    g_autoptr(GError) dropped = NULL;
    lz_autofd int fd = AT_FDCWD;
    error = error ? error : &dropped;
    return (move_to(&fd, path, error) && walk_below(&fd, visit, data, error) && visit(AT_FDCWD, path, data, error))
        || lz_cgroup_forgive_removal(error);
}
