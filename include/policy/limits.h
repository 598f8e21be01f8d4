/* The keys of "limits", as people write them. */
#pragma once

#include "base/writer.h"
#include "policy/policy.h"

extern const LzField lz_limit_fields[];
extern const LzType lz_upload_type; /* That key is under "egress". */
extern const LzType lz_memory_type, lz_duration_type;
char *lz_duration_format(int64_t value); /* To be freed. */
extern const LzType lz_rate_type;
char *lz_rate_format(int64_t value); /* To be freed. */

/* key is one of those fields, or "upload". */
bool lz_limits_set(LzLimits *limits, const char *key, const char *text, GError **error);

/* "90s", "512Mi", "0.5". To be freed. */
char *lz_limits_format(const LzLimits *limits, const char *key);

/* As a JSON object, without those that are 0. */
void lz_limits_write(const LzLimits *limits, const char *key, LzWriter *writer);

/* For those that have not been read from text: whether each is 0, or could have been. */
bool lz_limits_check(const LzLimits *limits, GError **error);

/* Takes each of asked that is not 0, and fails if one is above what it replaces. */
bool lz_limits_tighten(LzLimits *limits, const LzLimits *asked, GError **error);

/* A sandbox's workspace is memory that no kill frees. So it may be smaller than limits.workspace, to leave room for a
 * command that deletes files. */
typedef struct {
    int64_t bytes, files;
} LzWorkspaceSize;
LzWorkspaceSize lz_limits_workspace(const LzLimits *limits);

/* An OCI caller's container has all of it. */
LzWorkspaceSize lz_limits_whole_workspace(const LzLimits *limits);
