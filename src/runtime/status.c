#include "base/fd.h"
#include "base/process.h"
#include "runtime/container.h"
#include "runtime/gate.h"

#include <sys/file.h>

const char *lz_status_name(LzStatus status) {
    static const char *const names[] = {[LZ_CREATING] = "creating",
                                        [LZ_CREATED] = "created",
                                        [LZ_RUNNING] = "running",
                                        [LZ_PAUSED] = "paused",
                                        [LZ_STOPPED] = "stopped"};
    return names[status];
}

static bool is_locked(const LzContainer *container) {
    lz_autofd int fd = openat(container->dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

LzStatus lz_container_status(const LzContainer *container) {
    if (!container->state.init.pid) /* With nobody at work on it, its create was killed. */
        return is_locked(container) ? LZ_CREATING : LZ_STOPPED;
    if (container->pidfd < 0 || lz_process_await(container->pidfd, 0))
        return LZ_STOPPED;
    if (lz_cgroup_is_frozen(&container->state.cgroup))
        return LZ_PAUSED;
    return lz_gate_is_closed(container->dir_fd) ? LZ_CREATED : LZ_RUNNING;
}

void lz_container_describe(const LzContainer *container, LzStatus status, pid_t pid, LzWriter *writer) {
    const LzState *state = &container->state;
    lz_writer_string(writer, "ociVersion", state->oci_version);
    lz_writer_string(writer, "id", container->id);
    lz_writer_number(writer, "pid", status == LZ_STOPPED ? 0 : (uint64_t) pid);
    lz_writer_string(writer, "status", lz_status_name(status));
    lz_writer_string(writer, "bundle", state->bundle);
    lz_writer_string(writer, "rootfs", state->rootfs);
    lz_writer_string(writer, "created", state->created);
    lz_writer_pairs(writer, "annotations", state->annotations);
}
