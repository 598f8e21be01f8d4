/* Network interfaces. */
#pragma once

#include "oci/config.h"

bool lz_network_raise_loopback(GError **error);

bool lz_network_open_netlink(int *out_fd, GError **error);

/* Moves the config's interfaces from our network namespace to that of process pid, where inner_fd was opened. */
bool lz_network_move_devices(const LzConfig *config, pid_t pid, int inner_fd, GError **error);
