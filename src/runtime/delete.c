#include "base/fd.h"
#include "base/log.h"
#include "base/patience.h"
#include "base/process.h"
#include "linux/rootfs.h"
#include "runtime/hooks.h"
#include "runtime/runtime.h"

#include <signal.h>

static bool stop(LzContainer *container, GError **error) {
    if (container->pidfd < 0 || lz_process_await(container->pidfd, 0))
        return true;
    return lz_runtime_kill(container, SIGKILL, true, error)
        && (lz_process_await(container->pidfd, LZ_PATIENCE_SECONDS * 1000)
            || lz_fail(error, errno, "wait for process %d to die", container->state.init.pid));
}

/* It ends by itself once the first process has, and reads the cgroup's counters a last time. */
static bool await_guard(const LzState *state, GError **error) {
    lz_autofd int pidfd = -1;
    if (state->guard.pid && state->guard.pid != getpid() && !lz_identity_open(&state->guard, &pidfd, error))
        return false;
    if (pidfd >= 0)
        lz_process_await(pidfd, LZ_PATIENCE_SECONDS * 1000);
    return true;
}

static bool retire_guard(const LzState *state, GError **error) {
    return !state->guarded || (await_guard(state, error) && lz_cgroup_remove_beside(&state->cgroup, error));
}

/* The record goes last, so that whatever fails, another delete can finish the work. */
bool lz_runtime_destroy(LzContainer *container, GError **error) {
    const LzState *state = &container->state;
    g_autoptr(GError) unread = NULL;
    if (state->later_hooks && !lz_container_load_config(container, &unread))
        lz_log_warning("the poststop hooks cannot run: %s", unread->message);
    return stop(container, error) && retire_guard(state, error) && lz_cgroup_remove(&state->cgroup, error)
        && (!state->root_mount_id || lz_rootfs_unmount(state->rootfs, state->root_mount_id, error))
        && (!state->later_hooks || lz_hooks_run(container, LZ_HOOK_POSTSTOP, 0, NULL, error))
        && lz_container_erase(container, error);
}

static bool check_deletable(const LzContainer *container, GError **error) {
    LzStatus status = lz_container_status(container);
    return (status != LZ_RUNNING && status != LZ_PAUSED)
        || lz_fail(error, 0, "cannot delete container '%s' that is not stopped: %s", container->id,
                   lz_status_name(status));
}

static bool load(LzContainer *container, bool force, GError **error) {
    return force ? lz_container_salvage(container, error) : lz_container_load(container, error);
}

bool lz_runtime_delete(LzContainer *container, bool force, GError **error) {
    /* A start that waits on the workload holds the lock, and lets go when that dies. */
    if (!container->state.init.pid && !load(container, force, error))
        return false;
    if (force && !stop(container, error))
        return false;
    /* Not under the lock, since a guard that made the container removes it too. */
    bool has_ended = container->state.guarded && (container->pidfd < 0 || lz_process_await(container->pidfd, 0));
    if (has_ended && !await_guard(&container->state, error))
        return false;
    if (!lz_container_lock(container, error))
        return (force || has_ended) && lz_forgive(error, ENOENT);
    /* A create may have finished while we waited. */
    g_autoptr(GError) damage = NULL;
    if (!container->state.init.pid && !lz_container_load(container, &damage) && (!force || damage->code != 0))
        return lz_fail(error, 0, "%s", damage->message);
    if (!force && !check_deletable(container, error))
        return false;
    if (!force)
        lz_cgroup_repeat_oom(&container->state.cgroup);
    return lz_runtime_destroy(container, error);
}

bool lz_runtime_remove(const char *root, const char *id, bool force, GError **error) {
    g_autoptr(LzContainer) container = lz_container_new(root, id, error);
    if (!container || !lz_container_open(container, error))
        return force && lz_forgive(error, ENOENT);
    return lz_runtime_delete(container, force, error);
}
