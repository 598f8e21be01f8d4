/* What a cell has given, beside its output. Its driver writes lines of a letter and a JSON object:
 *
 *   R, V   something that it has shown, and the value of its last expression: from media types to data
 *   E      its error: "name", "value" and "traceback"
 *
 * The workload can write these too. A line that makes no sense is passed over. */
#pragma once

#include "base/json.h"
#include "execution/execution.h"

typedef struct {
    const char *text; /* As it came. */
    const LzJson *json;
} LzBundle;

typedef struct {
    LZ_LIST(LzBundle) bundles;
    const char *value;   /* As text, or NULL. */
    const LzJson *error; /* Or NULL. */
} LzCellResults;

/* Makes the execution that of a cell. language and context may be NULL. A fault of the request's if it is too long. */
bool lz_cell_prepare(LzExecution *execution, const char *code, const char *language, const char *context,
                     GError **error);

LzCellResults lz_cell_read(LzArena *arena, const LzExecution *execution);
