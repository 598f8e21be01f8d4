/* The "process" object of config.json, which is also what `exec --process` reads. */
#pragma once

#include "base/schema.h"

#include <sched.h>

typedef LZ_LIST(uint32_t) LzIds;

typedef struct {
    uint32_t uid, gid;
    const uint32_t *umask;
    LzIds additional_gids;
} LzUser;

typedef struct {
    LzStrings bounding, effective, inheritable, permitted, ambient;
} LzCapabilities;

typedef struct {
    uint32_t resource;
    uint64_t soft, hard;
} LzRlimit;

typedef struct {
    uint16_t height, width;
} LzConsoleSize;

typedef struct {
    uint32_t policy, flags, priority;
    int32_t nice;
    uint64_t runtime, deadline, period;
} LzScheduler;

typedef struct {
    uint32_t class, priority;
} LzIoPriority;

/* A set written as "0-3,7". */
typedef struct {
    const char *text; /* NULL if absent. */
    cpu_set_t set;
} LzRanges;

typedef struct {
    LzRanges initial, final;
} LzAffinity;

typedef struct {
    bool terminal;
    LzConsoleSize console_size;
    LzUser user;
    LzStrings args, env;
    const char *cwd;
    const LzCapabilities *capabilities;
    LZ_LIST(LzRlimit) rlimits;
    bool no_new_privileges;
    const char *apparmor_profile, *selinux_label;
    const int32_t *oom_score_adj;
    const LzScheduler *scheduler;
    const LzIoPriority *io_priority;
    const LzAffinity *exec_affinity;
} LzProcess;

extern const LzType lz_process_type, lz_ranges_type;
extern const LzType lz_id_type;   /* A uid or gid. */
extern const LzType lz_name_type; /* A string, where "" counts as absent. */
extern const LzName lz_rlimit_names[];

/* What a process must satisfy however it was given. */
bool lz_process_check(const LzProcess *process, GError **error);
