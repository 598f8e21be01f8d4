#include "runtime/sync.h"
#include "base/fd.h"
#include "linux/namespaces.h"
#include "linux/placement.h"

#include <sched.h>
#include <string.h>
#include <sys/socket.h>

enum { HEADER_SIZE = offsetof(LzSyncBody, text) };

bool lz_sync_clone(const LzCgroup *cgroup, uint64_t flags, pid_t *out_pid, int *out_fd, GError **error) {
    int ends[2];
    lz_autofd int cgroup_fd = -1;
    if (!lz_cgroup_open_for_clone(cgroup, &cgroup_fd, error) || !lz_fd_pair(ends, error))
        return false;
    lz_autofd int our_fd = ends[0];
    lz_autofd int its_fd = ends[1];
    if (setsockopt(our_fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
        return lz_fail(error, errno, "ask for credentials");
    int cpu = sched_getcpu();
    pid_t pid = lz_namespaces_clone(flags, cgroup_fd);
    if (pid < 0)
        return cgroup_fd < 0
            ? lz_fail(error, errno, "clone the container's process")
            : lz_fail(error, errno, "clone a process into cgroup '%s'", lz_cgroup_find(cgroup, "")->path);
    if (flags & CLONE_NEWPID) /* Then it has the other namespaces to make, and we the cgroups. */
        lz_placement_spread(pid, cpu);
    *out_pid = pid;
    *out_fd = g_steal_fd(pid ? &our_fd : &its_fd);
    return pid == 0 || !lz_cgroup_must_fetch(cgroup) || lz_cgroup_fetch(cgroup, pid, error);
}

static void take_control_data(struct msghdr *message, LzSyncMessage *out) {
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        struct ucred sender;
        if (part->cmsg_type == SCM_RIGHTS)
            memcpy(&out->fd, CMSG_DATA(part), sizeof out->fd);
        if (part->cmsg_type == SCM_CREDENTIALS) {
            memcpy(&sender, CMSG_DATA(part), sizeof sender);
            out->pid = sender.pid;
            out->uid = sender.uid;
        }
    }
}

bool lz_sync_receive(int sync_fd, LzSyncMessage *out, GError **error) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
    *out = (LzSyncMessage){.body.kind = LZ_SYNC_END, .fd = -1};
    struct iovec part = {&out->body, sizeof out->body - 1};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(sync_fd, &message, MSG_CMSG_CLOEXEC));
    if (size < 0 && errno == ECONNRESET) /* It died without reading our answer. Its last words are still queued. */
        size = TEMP_FAILURE_RETRY(recvmsg(sync_fd, &message, MSG_CMSG_CLOEXEC));
    if (size > 0)
        take_control_data(&message, out);
    return size >= 0 || lz_fail(error, errno, "talk to the container's process");
}

bool lz_sync_give(int sync_fd, LzSyncKind kind, int fd, GError **error) {
    uint32_t header[] = {kind, 0};
    /* If the child has died, the next receive finds out why. */
    return lz_fd_send(sync_fd, header, sizeof header, fd) || errno == EPIPE || errno == ECONNRESET
        || lz_fail(error, errno, "talk to the container's process");
}

bool lz_sync_answer(int sync_fd, int fd, GError **error) {
    return lz_sync_give(sync_fd, LZ_SYNC_ANSWER, fd, error);
}

bool lz_sync_tell(int sync_fd, LzSyncKind kind, uint32_t value, int fd, GError **error) {
    uint32_t header[] = {kind, value};
    return lz_fd_send(sync_fd, header, sizeof header, fd) || lz_fail(error, errno, "talk to the runtime");
}

bool lz_sync_hear(int sync_fd, GError **error) {
    char header[HEADER_SIZE];
    ssize_t size = TEMP_FAILURE_RETRY(read(sync_fd, header, sizeof header));
    return size == sizeof header || lz_fail(error, size < 0 ? errno : EPIPE, "hear from the runtime");
}

bool lz_sync_ask(int sync_fd, LzSyncKind kind, uint32_t value, int fd, int *out_fd, GError **error) {
    if (!lz_sync_tell(sync_fd, kind, value, fd, error))
        return false;
    if (!out_fd)
        return lz_sync_hear(sync_fd, error);
    LzSyncMessage answer;
    if (!lz_sync_receive(sync_fd, &answer, error))
        return false;
    *out_fd = answer.fd;
    return answer.fd >= 0 || lz_fail(error, EPIPE, "hear from the runtime");
}

void lz_sync_report(int sync_fd, const GError *error) {
    LzSyncBody body = {.kind = LZ_SYNC_ERROR, .value = (uint32_t) MIN(error->code, 0)};
    const char *text = error->message;
    size_t length = strlen(text), half = sizeof body.text / 2 - 8;
    /* The cause comes last, so a long message loses its middle. */
    if (length < sizeof body.text)
        g_strlcpy(body.text, text, sizeof body.text);
    else
        g_snprintf(body.text, sizeof body.text, "%.*s...%s", (int) half, text, text + length - half);
    lz_fd_write_all(sync_fd, &body, HEADER_SIZE + strlen(body.text));
}
