/* The disk that holds what a sandbox changes in its root: an ext4 of our own making, on a loop device. Its file has no
 * name and its device clears itself, so all of it goes with the last mount, however we end. */
#pragma once

#include "storage/storage.h"

/* Gives a detached mount. All of its bytes are taken from the host at once, so that no later write can fail there. If
 * there is no room for that, the error's code is ENOSPC. */
bool lz_disk_make(int data_fd, int64_t bytes, int *out_mount_fd, GError **error);
