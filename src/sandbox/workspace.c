#include "sandbox/workspace.h"
#include "base/fd.h"
#include "base/process.h"
#include "linux/mount_calls.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/wait.h>

/* Returns an errno. */
static int resize_inside(int pidfd, const char *path, LzStrings options) {
    GError *error = NULL;
    if (setns(pidfd, CLONE_NEWUSER | CLONE_NEWNS) < 0)
        return errno;
    int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno;
    return lz_mount_reconfigure(fd, options, &error) ? 0 : MAX(error->code, 1);
}

/* An ordinary user may do it only from the sandbox's user namespace, which has no way back. */
bool lz_workspace_resize(const LzContainer *container, const char *path, LzWorkspaceSize size, GError **error) {
    g_autofree char *bytes = g_strdup_printf("size=%" PRId64, size.bytes);
    g_autofree char *files = g_strdup_printf("nr_inodes=%" PRId64, size.files);
    pid_t child = fork();
    if (child < 0)
        return lz_fail(error, errno, "start a process");
    if (child == 0)
        _exit(resize_inside(container->pidfd, path, LZ_STRINGS(bytes, files)));
    int status = lz_process_reap(child);
    return status == 0 || lz_fail(error, WIFEXITED(status) ? WEXITSTATUS(status) : EINTR, "resize the workspace");
}
