/* lazaret serve. It has one loop, and keeps nothing that a sandbox depends on.
 *
 *   peers.c, http.c     connections, and which function gets a request
 *   runs.c, lasting.c   the routes; request.c and answer.c have their JSON
 *   admission.c         a task waits here until the machine has room
 *   pool.c, catalog.c   then gets a sandbox that was made ahead, or a new one
 *   box.c               and is done by that sandbox's owner, a process that nursery.c has had forked
 *
 * manager/admin.h has the side for operators. */
#pragma once

#include "daemon/box.h"

/* How those of one side reach us. */
typedef struct {
    const char *socket, *group, *listen, *tokens;
} LzSide;

typedef struct {
    const char *root, *data, *policies;
    LzSide callers, admins;
    const char *certificate, *key, *url;
    int64_t memory, pids; /* 0 for the default. */
    int64_t queue, patience, grace;
    bool observes;
    int data_fd; /* serve.c's to set. */
} LzManagerOptions;

/* serve.c. Until it has been asked to stop, and has. */
bool lz_manager_serve(LzManagerOptions *settings, GError **error);

/* mcp.c. Until stdin ends. */
void lz_mcp_serve(const LzPolicy *policy, const char *agent, const char *version);

/* catalog.c. A policy in force. */
typedef struct LzStock {
    LzArena *arena;
    LzPolicy policy;
    const char *text;
    /* pool.c's. */
    GQueue warm; /* Of LzBox, ready or being made. */
    int64_t pause, not_before;
} LzStock;

bool lz_catalog_open(const char *dir, GError **error);
void lz_catalog_refresh(void);
LzStock *lz_catalog_find(const char *name, GError **error);
GList *lz_catalog_list(void); /* To be freed. */

/* pool.c. The first gives NULL if no warm sandbox will do. */
LzBox *lz_pool_take(LzStock *stock, const LzErrand *errand, const LzLimits *limits);
void lz_pool_refill_soon(void);
void lz_pool_drop(LzStock *stock);

/* admission.c. A box is on its books with its full limits, from its claim until its owner has ended. */
bool lz_admission_open(const LzManagerOptions *settings, GError **error);
void lz_admission_place(LzTask *task);
void lz_admission_cancel(LzTask *task);
void lz_admission_adopt(LzBox *box);
void lz_admission_see_off(LzBox *box); /* One that nobody has claimed. */
void lz_admission_tick(void);
bool lz_admission_has_room(int64_t memory, int64_t pids);

/* Books a task's files for a lasting sandbox, if there is room. */
bool lz_admission_add_inputs(LzBox *box, const LzTask *task);

/* The sandboxes that are being made for a task that waits. */
unsigned lz_admission_count_cold(void);
unsigned lz_admission_count_waiting(void);

/* From then on it refuses all. */
void lz_admission_close(void);
bool lz_admission_is_closed(void);

/* The boxes that are in no pool, by id. */
GHashTable *lz_admission_boxes(void);

/* breakers.c. failure is NULL for a sandbox that was made. out_seconds is how long the agent must wait. */
void lz_node_open(int data_fd);
void lz_node_note_setup(const char *failure);
bool lz_node_is_ready(GError **error);
bool lz_node_admits(const char *agent, int *out_seconds, GError **error);
