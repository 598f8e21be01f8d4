/* Commands on a container that exists. containerd matches the words "container not running". */
#include "base/fd.h"
#include "runtime/gate.h"
#include "runtime/hooks.h"
#include "runtime/notify.h"
#include "runtime/runtime.h"

#include <signal.h>
#include <sys/pidfd.h>

static bool open_gate(LzContainer *container, int *out_notify_fd, GError **error) {
    static const char *const refusals[] = {
        [LZ_CREATING] = "cannot start a container that is still being created",
        [LZ_RUNNING] = "cannot start an already running container",
        [LZ_PAUSED] = "cannot start a container in the paused state",
        [LZ_STOPPED] = "cannot start a container that has stopped",
    };
    LzStatus status = lz_container_status(container);
    if (status == LZ_RUNNING && lz_identity_is_exiting(&container->state.init)) /* That closes the gate too. */
        status = LZ_STOPPED;
    if (status != LZ_CREATED)
        return lz_fail(error, 0, "%s", refusals[status]);
    return (!out_notify_fd || lz_notify_listen(container, out_notify_fd, error))
        && lz_gate_open(container->dir_fd, error);
}

static bool run_poststart_hooks(LzContainer *container, GError **error) {
    g_autoptr(GError) ignored = NULL;
    if (lz_hooks_run(container, LZ_HOOK_POSTSTART, container->state.init.pid, NULL, error))
        return true;
    lz_runtime_kill(container, SIGKILL, false, &ignored);
    return false;
}

bool lz_runtime_start(LzContainer *container, const char *notify_socket, LzAttachment *attended, GError **error) {
    lz_autofd int notify_fd = -1;
    if ((container->state.later_hooks && !lz_container_load_config(container, error))
        || !lz_container_lock(container, error))
        return false;
    bool started = open_gate(container, notify_socket ? &notify_fd : NULL, error);
    lz_container_unlock(container);
    if (attended)
        attended->notify_fd = g_steal_fd(&notify_fd);
    return started && run_poststart_hooks(container, error)
        && lz_notify_wait(container, &notify_fd, notify_socket, error);
}

bool lz_runtime_kill(LzContainer *container, int signal, bool all, GError **error) {
    const LzState *state = &container->state;
    bool alive = container->pidfd >= 0;
    /* Without a pid namespace, the others do not die with the first. */
    bool others = state->own_pid_namespace ? all && alive && signal != SIGKILL : all || signal == SIGKILL;
    if (others && state->init.pid && state->cgroup.dirs.count)
        return lz_cgroup_signal(&state->cgroup, signal, error);
    /* Once thawed, they would run until it had. The first process itself may be outside the cgroup. */
    if (alive && signal == SIGKILL && state->guarded && lz_cgroup_is_frozen(&state->cgroup)) {
        pidfd_send_signal(container->pidfd, signal, NULL, 0);
        return lz_cgroup_signal(&state->cgroup, signal, error);
    }
    if (!alive || pidfd_send_signal(container->pidfd, signal, NULL, 0) < 0)
        return alive && errno != ESRCH ? lz_fail(error, errno, "signal process %d", state->init.pid)
                                       : all || lz_fail(error, 0, "container not running");
    /* On cgroup v1 a frozen process cannot die. */
    return signal != SIGKILL || lz_cgroup_thaw_all(&state->cgroup, error);
}

static bool check_alive(const LzContainer *container, GError **error) {
    LzStatus status = lz_container_status(container);
    return (status != LZ_STOPPED && status != LZ_CREATING) || lz_fail(error, 0, "container not running");
}

bool lz_runtime_pause(LzContainer *container, GError **error) {
    if (lz_container_status(container) == LZ_PAUSED)
        return lz_fail(error, 0, "container is already paused");
    return check_alive(container, error) && lz_cgroup_freeze(&container->state.cgroup, error);
}

/* Also for one that died while it was paused, as containerd expects. */
bool lz_runtime_resume(LzContainer *container, GError **error) {
    if (!lz_cgroup_is_frozen(&container->state.cgroup))
        return lz_fail(error, 0, "container not paused");
    return lz_cgroup_thaw(&container->state.cgroup, error);
}

bool lz_runtime_update(LzContainer *container, const LzResources *resources, GError **error) {
    return check_alive(container, error) && lz_cgroup_update(&container->state.cgroup, resources, error);
}
