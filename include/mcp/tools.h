/* What the files of src/mcp need of each other. */
#pragma once

#include "base/schema.h"
#include "execution/execution.h"

/* ---- tools.c ---- */

/* A table of these ends with a zeroed row. */
typedef struct {
    const char *name, *description;
    const char *schema; /* Of its arguments, as JSON. */
    bool (*prepare)(LzExecution *execution, const LzJson *arguments, GError **error);
    void (*present)(const LzExecution *execution, LzWriter *result); /* Unless there is only a failure to show. */
} LzTool;

extern const LzTool lz_tools[];

/* ---- results.c ---- */

void lz_mcp_present_failure(const LzExecution *execution, LzWriter *result);
void lz_mcp_present_run(const LzExecution *execution, LzWriter *result);
void lz_mcp_present_read(const LzExecution *execution, LzWriter *result);
void lz_mcp_present_write(const LzExecution *execution, LzWriter *result);

/* ---- session.c. The session has one sandbox, which is made when it is needed and ends when we do ---- */

void lz_mcp_session_open(const LzPolicy *policy, const char *agent);

/* Executions take turns, since a model's calls often build on each other. Their on_done must call the second. */
void lz_mcp_session_submit(LzExecution *execution);
void lz_mcp_session_note_done(LzExecution *execution);

/* Runs the main loop until the sandbox is gone. */
void lz_mcp_session_close(void);
