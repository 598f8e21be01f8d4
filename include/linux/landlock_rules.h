/* Landlock. It holds where a read-only mount does not: on a FIFO, and on a file that is reopened through /proc. */
#pragma once

#include "base/error.h"
#include "base/list.h"

/* Linux 5.19 or newer. Before that, Landlock lets no file move between directories. */
bool lz_landlock_is_usable(void);

/* From now on, only what lies below these paths under root_fd can be changed. NULL does nothing. */
bool lz_landlock_restrict(int root_fd, const LzStrings *writable, GError **error);
