/* A guard is a process of the caller's design that stays beside a container. The runtime gives it a session and a
 * cgroup of its own, hands it the container's fds, and lets it finish before the container is removed. It must end
 * soon after the first process does.
 *
 * A guard without serve is the very process that creates the container, and is left as it is. */
#pragma once

#include "linux/syscall_filter.h"
#include "runtime/container.h"

typedef enum { LZ_GUARD_LISTENER, LZ_GUARD_WORKSPACE } LzGuardFd;

typedef struct LzGuard LzGuard;
struct LzGuard {
    const char *name;    /* Of its process. */
    const char *record;  /* Text to store with the container. */
    LzResources limits;  /* Of its cgroup. */
    LzFilter own_filter; /* Set by the runtime: linux.seccomp alone. */

    /* These two run in its process, whose only fds are the container's dir_fd and pidfd. If open fails, create does. */
    bool (*open)(LzGuard *guard, LzContainer *container, GError **error);
    void (*serve)(LzGuard *guard);

    /* This one runs in the runtime, before the process that the fd is from runs the workload. */
    bool (*take)(LzGuard *guard, const LzContainer *container, LzGuardFd kind, int fd, GError **error);

    /* So does this one, which may be NULL: when all is made, and before the container counts as created. */
    bool (*secure)(LzGuard *guard, LzContainer *container, GError **error);
};

/* To be freed. */
char *lz_guard_read_record(const LzContainer *container, GError **error);
