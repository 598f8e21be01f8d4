/* Which containers with a policy exist, under whatever --root. DATA/live/ID is a link to ROOT/ID, kept by its watch. */
#pragma once

#include "base/error.h"

#define LZ_LIVE "live"

bool lz_live_add(int data_fd, const char *id, const char *root, GError **error);

/* False if there was no such link. */
bool lz_live_drop(int data_fd, const char *id);

/* The ids, to be freed. */
char **lz_live_list(const char *data);

/* Removes the links that killed wardens and supervisors have left, and records the loss of the sandboxes. */
void lz_live_sweep(int data_fd);
