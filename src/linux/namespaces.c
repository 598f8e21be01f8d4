#include "linux/namespaces.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "linux/procfs.h"

#include <inttypes.h>
#include <linux/nsfs.h>
#include <linux/sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

static const LzName proc_names[] = {
    {"cgroup", CLONE_NEWCGROUP}, {"ipc", CLONE_NEWIPC}, {"mnt", CLONE_NEWNS},
    {"net", CLONE_NEWNET},       {"pid", CLONE_NEWPID}, {"time", CLONE_NEWTIME},
    {"user", CLONE_NEWUSER},     {"uts", CLONE_NEWUTS}, {0},
};

static bool stat_namespace(const char *process, uint32_t type, struct stat *out, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%s/ns/%s", process, lz_name_of(proc_names, type));
    return stat(path, out) == 0 || lz_fail(error, errno, "look at '%s'", path);
}

static bool open_path(const LzNamespace *namespace, LzNamespaces *namespaces, GError **error) {
    lz_autofd int fd = open(namespace->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat theirs, ours;
    if (fd < 0 || fstat(fd, &theirs) < 0)
        return lz_fail(error, errno, "open '%s'", namespace->path);
    if (!S_ISREG(theirs.st_mode) || ioctl(fd, NS_GET_NSTYPE) != (int) namespace->type)
        return lz_fail(error, 0, "'%s' is not a %s namespace", namespace->path,
                       lz_name_of(lz_namespace_names, namespace->type));
    if (!stat_namespace("self", namespace->type, &ours, error))
        return false;
    if (!lz_path_same_file(&theirs, &ours)) {
        namespaces->joined |= namespace->type;
        namespaces->paths[namespaces->count].type = namespace->type;
        namespaces->paths[namespaces->count++].fd = g_steal_fd(&fd);
    }
    return true;
}

bool lz_namespaces_open(const LzConfig *config, LzNamespaces *out, GError **error) {
    *out = (LzNamespaces){0};
    LZ_EACH (namespace, config->namespaces) {
        if (lz_config_namespace(config, namespace->type) != namespace)
            return lz_fail(error, 0, "linux.namespaces: %s is given twice",
                           lz_name_of(lz_namespace_names, namespace->type));
        if (!namespace->path)
            out->fresh |= namespace->type;
        else if (!open_path(namespace, out, error))
            return lz_wrap(error, "linux.namespaces[%td]", namespace - config->namespaces.items);
    }
    return true;
}

void lz_namespaces_close(LzNamespaces *namespaces) {
    for (size_t i = 0; i < namespaces->count; i++)
        lz_fd_clear(&namespaces->paths[i].fd);
}

/* Root must join the host's namespaces before it gives up its privileges for a user namespace, and an ordinary user
 * can join nothing until afterwards. So there are three rounds, and the first may be refused. */
bool lz_namespaces_join(const LzNamespaces *namespaces, GError **error) {
    const uint32_t rounds[] = {~(uint32_t) CLONE_NEWUSER, CLONE_NEWUSER, UINT32_MAX};
    uint32_t left = namespaces->joined;
    for (size_t round = 0; round < G_N_ELEMENTS(rounds); round++)
        for (size_t i = 0; i < namespaces->count; i++) {
            uint32_t type = namespaces->paths[i].type;
            if (!(type & left & rounds[round]))
                continue;
            if (setns(namespaces->paths[i].fd, (int) type) == 0)
                left &= ~type;
            else if (round > 0 || errno != EPERM)
                return lz_fail(error, errno, "join the %s namespace", lz_name_of(lz_namespace_names, type));
        }
    return true;
}

bool lz_namespaces_of(const LzConfig *config, pid_t pid, uint32_t *out, GError **error) {
    g_autofree char *process = g_strdup_printf("%d", pid);
    *out = 0;
    LZ_EACH (namespace, config->namespaces) {
        struct stat theirs, ours;
        if (namespace->path
            && !(stat_namespace(process, namespace->type, &theirs, error)
                 && stat_namespace("self", namespace->type, &ours, error)))
            return false;
        if (!namespace->path || !lz_path_same_file(&theirs, &ours))
            *out |= namespace->type;
    }
    return true;
}

pid_t lz_namespaces_clone(uint64_t flags, int cgroup_fd) {
    struct clone_args args = {
        .flags = flags | (cgroup_fd >= 0 ? CLONE_INTO_CGROUP : 0),
        .exit_signal = flags & CLONE_PARENT ? 0 : SIGCHLD, /* A sibling inherits ours. */
        .cgroup = cgroup_fd >= 0 ? (unsigned) cgroup_fd : 0,
    };
    return (pid_t) syscall(SYS_clone3, &args, sizeof args);
}

bool lz_namespaces_unshare(uint32_t types, GError **error) {
    if (!types || unshare((int) types) == 0)
        return true;
    int cause = errno;
    g_autoptr(GString) names = g_string_new(NULL);
    LZ_EACH_NAME (row, lz_namespace_names)
        if (types & row->value)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", row->name);
    return lz_fail(error, cause, "make namespaces (%s)", names->str);
}

bool lz_namespaces_new_time(int proc_fd, const LzConfig *config, GError **error) {
    if (!lz_namespaces_unshare(CLONE_NEWTIME, error))
        return false;
    LZ_EACH (offset, config->time_offsets) {
        g_autofree char *line =
            g_strdup_printf("%s %" PRId64 " %u", offset->clock, offset->seconds, offset->nanoseconds);
        if (!lz_procfs_write(proc_fd, "self/timens_offsets", line, error))
            return lz_wrap(error, "linux.timeOffsets");
    }
    lz_autofd int fd = openat(proc_fd, "self/ns/time_for_children", O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && setns(fd, CLONE_NEWTIME) == 0) || lz_fail(error, errno, "enter the time namespace");
}

static bool stat_network(pid_t pid, struct stat *out, GError **error) {
    g_autofree char *process = g_strdup_printf("%d", pid);
    return stat_namespace(process, CLONE_NEWNET, out, error);
}

bool lz_namespaces_share_network(pid_t one, pid_t other) {
    struct stat first, second;
    return stat_network(one, &first, NULL) && stat_network(other, &second, NULL) && lz_path_same_file(&first, &second);
}

/* Programs in Go enter a namespace with one thread. */
static bool has_thread_in(const char *process, const struct stat *network) {
    g_autofree char *tasks = g_strdup_printf("/proc/%s/task", process);
    g_auto(GStrv) threads = lz_file_list(AT_FDCWD, tasks, DT_DIR, NULL);
    struct stat theirs;
    for (char **thread = threads; thread && *thread; thread++)
        if (stat_namespace(*thread, CLONE_NEWNET, &theirs, NULL) && lz_path_same_file(network, &theirs))
            return true;
    return false;
}

bool lz_namespaces_find_neighbour(pid_t pid, pid_t *out, GError **error) {
    struct stat ours;
    g_auto(GStrv) names = stat_network(pid, &ours, error) ? lz_file_list(AT_FDCWD, "/proc", DT_DIR, error) : NULL;
    *out = 0;
    for (char **name = names; name && *name && !*out; name++) {
        uint64_t other = 0;
        if (lz_text_unsigned(*name, INT32_MAX, &other) && (pid_t) other != pid && has_thread_in(*name, &ours))
            *out = (pid_t) other;
    }
    return names != NULL;
}
