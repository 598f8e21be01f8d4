/* Where a created container waits for start: a FIFO in its directory, which only its first process holds open, and
 * which closes with that process's execve(). So "created" is simply "the FIFO has a reader". */
#pragma once

#include "base/error.h"

/* out_fd is for the first process alone. */
bool lz_gate_make(int dir_fd, int *out_fd, GError **error);
bool lz_gate_is_closed(int dir_fd);

/* Lets the process through, and waits until it runs the workload or says why it cannot. */
bool lz_gate_open(int dir_fd, GError **error);

/* For the first process. */
bool lz_gate_wait(int fd, GError **error);
void lz_gate_report(int fd, const GError *error);
