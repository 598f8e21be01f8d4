/* For a runtime that systemd runs as a service of Type=notify. The workload gets a socket of its own, from which only
 * READY= is passed on: through systemd's, it could store fds on the host or name any process as the service's. */
#pragma once

#include "runtime/container.h"

/* Adds the mount and the variable to the config. The directory is made by lz_notify_make_directory(). */
void lz_notify_configure(const LzContainer *container, LzConfig *config);
bool lz_notify_make_directory(const LzContainer *container, GError **error);

/* Before start. Leaves out_fd at -1 if the container was created without a socket. */
bool lz_notify_listen(const LzContainer *container, int *out_fd, GError **error);

/* Takes one message from *fd. If that says READY=, tells host_socket that and main_pid, and closes *fd. */
bool lz_notify_relay(int *fd, const char *host_socket, pid_t main_pid, GError **error);

/* Relays until the workload is ready or has exited. */
bool lz_notify_wait(const LzContainer *container, int *fd, const char *host_socket, GError **error);
