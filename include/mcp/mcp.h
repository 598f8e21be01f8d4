/* lazaret mcp: the Model Context Protocol on stdio. For src/manager only. */
#pragma once

#include "base/schema.h"
#include "daemon/manager.h"

/* A table of these ends with a zeroed row. */
typedef struct {
    const char *name, *description;
    const char *schema; /* Of its arguments, as JSON. */
    bool (*prepare)(LzTask *task, const LzJson *arguments, GError **error);
    void (*present)(const LzTask *task, LzWriter *result); /* Unless the task has only a failure to show. */
} LzTool;

/* mcp_tools.c */
extern const LzTool lz_tools[];
void lz_tool_write_text(LzWriter *result, const char *text, bool is_error);
