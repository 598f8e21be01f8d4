/* What the files of src/daemon need of each other. */
#pragma once

#include "daemon/daemon.h"

#define LZ_STOPPING "the manager is stopping"

/* ---- handle.c ---- */

/* Until the supervisor answers it, the status shows what the claim asks for. */
void lz_handle_note_claim(LzHandle *handle, const LzClaim *claim);

/* ---- channel.c ---- */

void lz_channels_deliver(LzHandle *handle, const LzFrame *frame);
void lz_channels_lose(LzHandle *handle);

/* What keeps the handle busy. The last frame of each still comes. */
void lz_channels_cancel_work(LzHandle *handle);

/* ---- registry.c ---- */

void lz_registry_add(LzHandle *sandbox);

/* Connects to the lasting sandboxes that an earlier manager has left. */
void lz_registry_adopt_all(const char *root, const char *data);

unsigned lz_registry_count(bool (*matches)(const LzHandle *sandbox));
unsigned lz_registry_count_starting(void);

/* ---- budget.c. What all sandboxes together may have ---- */

bool lz_budget_open(const LzDaemonOptions *options, GError **error);
LzShare lz_budget_share_of(uint32_t tier, const LzLimits *limits);
bool lz_budget_has_room(LzShare share);

/* Fails for a share that would not fit even on an empty node. */
bool lz_budget_check(LzShare share, GError **error);

/* In place of what it had booked before. */
void lz_budget_book(LzHandle *sandbox, LzShare share);

/* ---- admission.c ---- */

void lz_admission_open(unsigned queue_size);

/* Starts those that have room now, and refuses those that have waited too long. */
void lz_admission_tick(void);
void lz_admission_forget(LzExecution *execution);

/* ---- catalog.c ---- */

/* A policy in force, and the sandboxes that have been made ahead for it. */
typedef struct {
    LzArena *arena;
    LzPolicy policy;
    const char *text;

    /* pool.c's. */
    GQueue pool; /* Of LzHandle, ready or being made. */
    int64_t pause, not_before;
} LzCatalogEntry;

bool lz_catalog_open(const char *dir, GError **error);
void lz_catalog_refresh(void);
LzCatalogEntry *lz_catalog_find(const char *name, GError **error);
GList *lz_catalog_list(void); /* To be freed. */

/* ---- pool.c ---- */

/* NULL if no sandbox of the pool will do. The execution's claim has all of its limits. */
LzHandle *lz_pool_take(LzCatalogEntry *entry, const LzExecution *execution);
void lz_pool_drop(LzCatalogEntry *entry);
void lz_pools_refill_soon(void);

/* ---- breakers.c ---- */

void lz_node_open(int data_fd);

/* failure is NULL for a sandbox that was made. */
void lz_node_note_setup(const char *failure);
