/* The manager's side that has sandboxes. It knows no HTTP, and keeps nothing that a sandbox depends on.
 *
 *   admission.c         an execution waits here until the machine has room
 *   pool.c, catalog.c   then gets a sandbox that was made ahead, or a new one from launch.c
 *   execution.c         and takes its steps there, each on a channel of the sandbox's handle
 *   registry.c          has the sandboxes that are in use */
#pragma once

#include "daemon/execution.h"

typedef struct {
    const char *root, *data, *policies;
    const char *url;      /* Or NULL. */
    int64_t memory, pids; /* For all sandboxes together. 0 for the default. */
    int64_t queue;
    int data_fd;
} LzDaemonOptions;

/* ---- daemon.c ---- */

/* Adopts the lasting sandboxes of an earlier manager, and runs the main loop for a few seconds at most, until they
 * have spoken. The options' strings must last. */
bool lz_daemon_open(const LzDaemonOptions *options, GError **error);

/* To be called every half second or so. */
void lz_daemon_tick(void);

/* From then on it refuses all, and has no pools. Lasting sandboxes stay, for the next manager. */
void lz_daemon_close(void);
bool lz_daemon_is_closed(void);

/* Whether a sandbox is busy, is being removed or is for one command. */
bool lz_daemon_has_work(void);
void lz_daemon_cancel_all(void);

/* For /readyz. */
bool lz_daemon_is_ready(GError **error);

/* Whether a sandbox takes another request now. The code of a refusal is a fault. */
bool lz_daemon_takes_request(const LzHandle *sandbox, GError **error);

/* The stored verdict of a run or a sandbox. False if there is none. */
bool lz_daemon_find_verdict(LzArena *arena, const char *id, LzVerdict *out);

/* ---- registry.c. The sandboxes that are in no pool, until they are gone ---- */

LzHandle *lz_registry_find(const char *id); /* Or NULL. */
GList *lz_registry_list(void);              /* Of LzHandle. To be freed. */

/* ---- admission.c. A sandbox is booked with its full limits, from its claim until it is gone ---- */

/* Finds it a sandbox of its policy, now or when there is room, and claims that. on_done may come before it returns. */
void lz_admission_place(LzExecution *execution);
unsigned lz_admission_count_waiting(void);

/* ---- catalog.c ---- */

/* The policy that is in force under this name. It is good until the main loop goes on. */
const LzPolicy *lz_catalog_policy(const char *name, GError **error);

/* ---- pool.c ---- */

/* For each policy that has a pool. */
void lz_pools_count(void (*take)(const char *policy, unsigned ready, unsigned size));

/* ---- breakers.c. A supervisor has the last word; this only refuses sooner, and says for how long ---- */

bool lz_daemon_admits(const char *agent, int *out_seconds, GError **error);
