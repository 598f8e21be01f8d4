/* A run can put a link to anywhere into a writable mount. These paths of the host's must not be led astray by one. */
#pragma once

#include "policy/policy.h"

typedef enum {
    LZ_NO_LINK, /* The path may lie there, but may not follow a link there. */
    LZ_NO_STEP, /* It may not look up any name there, as a run could swap that before it is used. */
} LzReach;

bool lz_reach_check(const LzPolicy *policy, const char *path, LzReach rule, GError **error);
