/* `sandbox run`: forks a supervisor, and is its client for one command. It holds nothing that must be cleared up, so it
 * may be killed at any moment. */
#pragma once

#include "client/ports.h"
#include "policy/policy.h"

typedef struct {
    const char *root, *data;
    LzPolicy policy;
    const char *agent;
    LzStrings command;
    const char *workdir; /* NULL for /workspace. */
    bool has_terminal;
    LzStrings inputs, outputs;
    LzPorts ports;
    int result_fd; /* Or -1. */
} LzOneCommand;

/* Returns once nothing is left of the sandbox. */
bool lz_one_command_run(const LzOneCommand *command, int *out_status, GError **error);

/* Records the verdict of a run that has failed before it had a supervisor. */
void lz_one_command_give_up(const LzOneCommand *command, const char *message);
