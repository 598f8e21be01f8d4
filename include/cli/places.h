/* What the commands that use a policy share. */
#pragma once

#include "cli/command.h"
#include "sandbox/agent.h"

extern const LzFlag lz_place_flags[];

LzPlaces lz_places_read(const LzCall *call);

/* The flags that change a policy, as rows for a table. */
#define LZ_POLICY_FLAGS                                                                                                \
    {"policy", 'p', "NAME|FILE", "the policy, if not 'default'"},                                                      \
        {"timeout", 0, "DURATION", "the time limit, such as 90s or 2m"},                                               \
        {"memory", 'm', "SIZE", "the memory limit, such as 512M or 1.5G"},                                             \
        {"cpus", 0, "N", "the CPU limit, such as 2 or 0.5"}, {"pids", 0, "N", "the most processes and threads"},       \
        {"workspace", 0, "SIZE", "the room in /workspace and /tmp"},                                                   \
        {"output", 0, "SIZE", "the most that stdout and stderr may carry"},                                            \
        {"env", 'e', "NAME=VALUE", "set a variable; may be repeated"}, {                                               \
        "allow", 0, "HOST:PORT", "let it connect there; may be repeated"                                               \
    }

/* The policy name_or_path, or if that is NULL the one of --policy, as those flags change it. */
bool lz_places_open_policy(const LzCall *call, const char *name_or_path, LzPolicy *out, GError **error);
