/* `sandbox exec`: a command of a lasting sandbox, on a connection that the manager has upgraded from HTTP. */
#pragma once

#include "client/stdio.h"

/* Takes over connection_fd, and returns at the command's end. result_fd gets its verdict, unless it is -1. */
bool lz_upgraded_attend(int connection_fd, bool has_terminal, int result_fd, int *out_status, GError **error);
