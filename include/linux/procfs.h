/* Writes to /proc, through an instance that no image and no mount can have shaped. */
#pragma once

#include "oci/config.h"

/* The fd shows the host's processes, so it must be closed before the workload can reach it. */
bool lz_procfs_open(int *out_fd, GError **error);

bool lz_procfs_write(int proc_fd, const char *path, const char *text, GError **error);

/* Each applies to the namespaces of this process. */
bool lz_procfs_set_sysctls(int proc_fd, LzPairs sysctls, GError **error);
