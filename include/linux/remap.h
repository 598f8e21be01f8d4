/* Changes the file that the running program is mapped from, and that /proc/PID/exe leads to, without an execve. */
#pragma once

#include "base/error.h"

/* fd is open for reading, on a file with the program's own content. The process must have one thread, and
 * CAP_SYS_ADMIN. After a failure it may be mapped from both files, or die if the kernel has left a hole. */
bool lz_remap_program(int fd, GError **error);
