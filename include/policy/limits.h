/* The keys of "limits", as people write them. */
#pragma once

#include "policy/policy.h"

extern const LzField lz_limit_fields[];

/* key is one of those fields. */
bool lz_limits_set(LzLimits *limits, const char *key, const char *text, GError **error);

/* "90s", "512Mi", "0.5". To be freed. */
char *lz_limits_format(const LzLimits *limits, const char *key);
