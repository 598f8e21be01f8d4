/* The standard streams of a process in a container. */
#pragma once

#include "oci/process.h"

/* Makes a terminal in the devpts under root_fd, and makes it our stdio and our controlling terminal. */
bool lz_terminal_attach(int root_fd, const LzProcess *process, int *out_master, GError **error);

/* Binds the terminal that is our stdin on /dev/console. */
bool lz_terminal_bind_console(int root_fd, GError **error);

/* Where a stream is the host's /dev/null, whose owner and mode the workload could change, takes the container's. */
bool lz_stdio_swap_null(int root_fd, GError **error);

/* Gives a stream that is a pipe or an output file to uid, so that the workload can open /dev/stdout. */
bool lz_stdio_give(int fd, uid_t uid, GError **error);
