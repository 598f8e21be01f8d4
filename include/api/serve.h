/* lazaret serve: the API and the daemon, in one loop. */
#pragma once

#include "api/listener.h"
#include "daemon/daemon.h"

typedef struct {
    LzApiOptions api;
    LzDaemonOptions daemon; /* Its data_fd is serve.c's to set. */
    int64_t grace;
    bool observes;
} LzManagerOptions;

/* Until it has been asked to stop, and has. */
bool lz_manager_serve(LzManagerOptions *options, GError **error);
