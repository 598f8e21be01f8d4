/* For a program of ours that gives up what it does not need, for good. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Takes these ids, or keeps ours with 0. It is left with no capability, and cannot be traced. */
bool lz_confine_drop_privileges(uid_t uid, gid_t gid, GError **error);

/* For root. Its whole file system becomes one empty directory, which cannot be written. */
bool lz_confine_drop_files(GError **error);

/* A call that is allowed only if these bits of one argument have this value. */
typedef struct {
    const char *name;
    unsigned index;
    uint64_t mask, value;
} LzCallCondition;

/* Any other call then fails with EPERM. names has spaces between them, and conditions end with a zeroed row. */
bool lz_confine_calls(const char *names, const LzCallCondition *conditions, GError **error);
