/* The agent of one MCP session. What is stored about it may go once the session has ended, however that came about. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Returns a new agent's name, or NULL. The session lasts until out_fd is closed. */
const char *lz_session_begin(LzArena *arena, int data_fd, int *out_fd, GError **error);

/* False for an agent that is no session. */
bool lz_session_has_ended(int data_fd, const char *agent);
