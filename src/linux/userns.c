#include "linux/userns.h"
#include "base/file.h"
#include "base/process.h"
#include "linux/namespaces.h"

#include <sys/prctl.h>

static char *format_map(LzIdMap map) {
    GString *text = g_string_new(NULL);
    LZ_EACH (range, map)
        g_string_append_printf(text, "%s%u %u %u", text->len ? "\n" : "", range->container_id, range->host_id,
                               range->size);
    return g_string_free(text, false);
}

static bool write_proc_file(pid_t pid, const char *name, const char *text, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return lz_file_write(AT_FDCWD, path, text, error);
}

/* An ordinary user may map their own id. For more, the set-id programs of shadow consult /etc/subuid. */
static bool write_map(pid_t pid, char kind, LzIdMap map, uint32_t own_id, GError **error) {
    g_autofree char *text = format_map(map);
    g_autofree char *file = g_strdup_printf("%cid_map", kind);
    bool privileged = geteuid() == 0;
    if (privileged || (map.count == 1 && map.items->size == 1 && map.items->host_id == own_id))
        return (privileged || kind == 'u' || write_proc_file(pid, "setgroups", "deny", error))
            && write_proc_file(pid, file, text, error);

    g_autofree char *command = g_strdup_printf("new%cidmap %d %s", kind, pid, text);
    g_auto(GStrv) argv = g_strsplit_set(command, " \n", -1);
    return lz_process_run(&(LzProgram){.argv = (const char *const *) argv}, NULL, error)
        || lz_wrap(error, "%s", argv[0]);
}

bool lz_userns_map(pid_t pid, LzIdMap uids, LzIdMap gids, GError **error) {
    return (write_map(pid, 'u', uids, geteuid(), error) || lz_wrap(error, "uidMappings"))
        && (write_map(pid, 'g', gids, getegid(), error) || lz_wrap(error, "gidMappings"));
}

bool lz_userns_open(pid_t pid, int *out_fd, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/user", pid);
    *out_fd = open(path, O_RDONLY | O_CLOEXEC);
    return *out_fd >= 0 || lz_fail(error, errno, "open '%s'", path);
}

bool lz_userns_new(LzIdMap uids, LzIdMap gids, int *out_fd, GError **error) {
    pid_t parent = getpid();
    pid_t holder = lz_namespaces_clone(CLONE_NEWUSER, -1);
    if (holder < 0)
        return lz_fail(error, errno, "make a user namespace");
    if (holder == 0) {
        while (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            pause();
        _exit(1);
    }
    bool made = lz_userns_map(holder, uids, gids, error) && lz_userns_open(holder, out_fd, error);
    kill(holder, SIGKILL);
    lz_process_reap(holder);
    return made;
}
