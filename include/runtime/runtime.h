/* The lifecycle of a container. */
#pragma once

#include "runtime/guard.h"
#include "runtime/relay.h"

typedef struct {
    bool detach; /* Whether the process is left to whoever adopts our children. */
    const char *pid_file, *console_socket, *pidfd_socket;
    unsigned listen_fds, preserve_fds; /* Passed on, from 3 up and in this order. */
    const char *listen_names;
    bool no_new_keyring;
    const int *stdio; /* Three fds to give the process in place of ours, or NULL. */
    LzGuard *guard;   /* Or NULL. */

    /* For create. */
    const char *bundle, *notify_socket;
    bool no_pivot, rootless_cgroup, systemd_cgroup;
    bool starts_at_once;   /* Whether the first process waits for no start. Create then returns after its execve(). */
    LzStrings controllers; /* As for LzCgroupRequest. */

    /* For exec. */
    LzStrings sub_cgroups;
    bool ignore_paused;
} LzOptions;

/* The process, for a caller that stays with it. */
typedef struct {
    pid_t pid;
    LzRelayEnds relay;
    int notify_fd; /* Or -1: see runtime/notify.h. */
} LzAttachment;

typedef struct {
    const char *text; /* What is stored. */
    size_t size;
    LzConfig config; /* What is made. A caller may change it first. */
} LzBundle;

/* bundle.c. Reads config.json in options->bundle. */
LzBundle *lz_bundle_read(LzContainer *container, const LzOptions *options, GError **error);

/* For a config that was never text: see lz_config_format() for what is stored. Its paths must be absolute. */
LzBundle *lz_bundle_new(LzContainer *container, const LzOptions *options, const LzConfig *config);

/* create.c. Leaves nothing behind on failure. */
bool lz_runtime_create(LzContainer *container, const LzBundle *bundle, const LzOptions *options, LzAttachment *out,
                       GError **error);

/* exec.c */
bool lz_runtime_exec(LzContainer *container, const LzProcess *process, const LzOptions *options, LzAttachment *out,
                     GError **error);

/* assist.c. Starts a program of the host's as our child, with these as its first fds. It shares only a cgroup
 * of the container's, and so its limits and its end. out_pid may be set on failure too. */
bool lz_runtime_assist(const LzCgroup *cgroup, LzStrings argv, const int *fds, int count, pid_t *out_pid,
                       GError **error);

/* control.c. With a notify_socket, start waits until the workload is ready, unless the caller attends to it. */
bool lz_runtime_start(LzContainer *container, const char *notify_socket, LzAttachment *attended, GError **error);
bool lz_runtime_kill(LzContainer *container, int signal, bool all, GError **error);
bool lz_runtime_pause(LzContainer *container, GError **error);
bool lz_runtime_resume(LzContainer *container, GError **error);
bool lz_runtime_update(LzContainer *container, const LzResources *resources, GError **error);

/* delete.c. The container need only be open. */
bool lz_runtime_delete(LzContainer *container, bool force, GError **error);

/* The same by its id. With force it need not exist. */
bool lz_runtime_remove(const char *root, const char *id, bool force, GError **error);

/* The same, for a caller that holds the lock and the state. */
bool lz_runtime_destroy(LzContainer *container, GError **error);

/* foreground.c. Holding signals from before the process exists lets none slip by. */
bool lz_foreground_hold_signals(GError **error);

/* Passes on signals and stdio until the process exits. out_status is as a shell would give it. */
bool lz_foreground_attend(LzAttachment *process, const LzOptions *options, int *out_status, GError **error);
