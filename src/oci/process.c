#include "oci/process.h"
#include "base/text.h"

#include <linux/ioprio.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/resource.h>

const LzName lz_rlimit_names[] = {
    LZ_NAME(RLIMIT_AS),
    LZ_NAME(RLIMIT_CORE),
    LZ_NAME(RLIMIT_CPU),
    LZ_NAME(RLIMIT_DATA),
    LZ_NAME(RLIMIT_FSIZE),
    LZ_NAME(RLIMIT_LOCKS),
    LZ_NAME(RLIMIT_MEMLOCK),
    LZ_NAME(RLIMIT_MSGQUEUE),
    LZ_NAME(RLIMIT_NICE),
    LZ_NAME(RLIMIT_NOFILE),
    LZ_NAME(RLIMIT_NPROC),
    LZ_NAME(RLIMIT_RSS),
    LZ_NAME(RLIMIT_RTPRIO),
    LZ_NAME(RLIMIT_RTTIME),
    LZ_NAME(RLIMIT_SIGPENDING),
    LZ_NAME(RLIMIT_STACK),
    {0},
};

static const LzName policy_names[] = {
    LZ_NAME(SCHED_OTHER), LZ_NAME(SCHED_FIFO), LZ_NAME(SCHED_RR),       LZ_NAME(SCHED_BATCH),
    LZ_NAME(SCHED_ISO),   LZ_NAME(SCHED_IDLE), LZ_NAME(SCHED_DEADLINE), {0},
};

static const LzName scheduler_flag_names[] = {
    LZ_NAME(SCHED_FLAG_RESET_ON_FORK),  LZ_NAME(SCHED_FLAG_RECLAIM),
    LZ_NAME(SCHED_FLAG_DL_OVERRUN),     LZ_NAME(SCHED_FLAG_KEEP_POLICY),
    LZ_NAME(SCHED_FLAG_KEEP_PARAMS),    LZ_NAME(SCHED_FLAG_UTIL_CLAMP_MIN),
    LZ_NAME(SCHED_FLAG_UTIL_CLAMP_MAX), {0},
};

static const LzName io_class_names[] = {
    LZ_NAME(IOPRIO_CLASS_RT),
    LZ_NAME(IOPRIO_CLASS_BE),
    LZ_NAME(IOPRIO_CLASS_IDLE),
    {0},
};

static bool finish_id(LzArena *arena, void *out, GError **error) {
    /* To setresuid() this number means "stay as you are", which is root. */
    return *(uint32_t *) out != UINT32_MAX || lz_fail(error, 0, "%u is not a valid id", UINT32_MAX);
}

static bool finish_name(LzArena *arena, void *out, GError **error) {
    const char **name = out;
    if (!**name)
        *name = NULL;
    return true;
}

static bool finish_ranges(LzArena *arena, void *out, GError **error) {
    LzRanges *ranges = out;
    if (!lz_text_ranges(ranges->text, &ranges->set))
        return lz_fail(error, 0, "'%s' is not a list such as 0-3,7 of numbers below %d", ranges->text, CPU_SETSIZE);
    return finish_name(arena, &ranges->text, error);
}

static bool finish_rlimit(LzArena *arena, void *out, GError **error) {
    const LzRlimit *limit = out;
    return limit->soft <= limit->hard
        || lz_fail(error, 0, "the soft limit of %s is above its hard limit",
                   lz_name_of(lz_rlimit_names, limit->resource));
}

static bool finish_io_priority(LzArena *arena, void *out, GError **error) {
    return ((LzIoPriority *) out)->priority <= 7 || lz_fail(error, 0, "priority must be from 0 to 7");
}

static bool finish_scheduler(LzArena *arena, void *out, GError **error) {
    int32_t nice = ((LzScheduler *) out)->nice;
    return (nice >= -20 && nice <= 19) || lz_fail(error, 0, "nice must be from -20 to 19");
}

bool lz_process_check(const LzProcess *process, GError **error) {
    uint32_t seen = 0;
    if (!process->args.count || !*process->args.items[0])
        return lz_fail(error, 0, "args must name a program");
    if (!g_path_is_absolute(process->cwd))
        return lz_fail(error, 0, "cwd '%s' must be an absolute path", process->cwd);
    LZ_EACH (entry, process->env)
        if (**entry == '=' || !strchr(*entry, '='))
            return lz_fail(error, 0, "env entry '%s' must have the form NAME=value", *entry);
    LZ_EACH (limit, process->rlimits) {
        if (seen & 1U << limit->resource)
            return lz_fail(error, 0, "rlimits has %s twice", lz_name_of(lz_rlimit_names, limit->resource));
        seen |= 1U << limit->resource;
    }
    return true;
}

static bool finish_process(LzArena *arena, void *out, GError **error) {
    return lz_process_check(out, error);
}

const LzType lz_id_type = {lz_schema_unsigned, sizeof(uint32_t), NULL, finish_id};
const LzType lz_name_type = {lz_schema_string, sizeof(char *), NULL, finish_name};
const LzType lz_ranges_type = {lz_schema_string, sizeof(LzRanges), NULL, finish_ranges};

static const LzField user_fields[] = {
    {"uid", &lz_id_type, offsetof(LzUser, uid), LZ_MAYBE},
    {"gid", &lz_id_type, offsetof(LzUser, gid), LZ_MAYBE},
    {"umask", LZ_POINTER(&lz_u32), offsetof(LzUser, umask), LZ_MAYBE},
    {"additionalGids", LZ_ARRAY(&lz_id_type), offsetof(LzUser, additional_gids), LZ_MAYBE},
    {0},
};

static const LzField capability_fields[] = {
    {"bounding", &lz_strings, offsetof(LzCapabilities, bounding), LZ_MAYBE},
    {"effective", &lz_strings, offsetof(LzCapabilities, effective), LZ_MAYBE},
    {"inheritable", &lz_strings, offsetof(LzCapabilities, inheritable), LZ_MAYBE},
    {"permitted", &lz_strings, offsetof(LzCapabilities, permitted), LZ_MAYBE},
    {"ambient", &lz_strings, offsetof(LzCapabilities, ambient), LZ_MAYBE},
    {0},
};

static const LzField rlimit_fields[] = {
    {"type", LZ_ENUM(lz_rlimit_names), offsetof(LzRlimit, resource), LZ_REQUIRED},
    {"soft", &lz_u64, offsetof(LzRlimit, soft), LZ_REQUIRED},
    {"hard", &lz_u64, offsetof(LzRlimit, hard), LZ_REQUIRED},
    {0},
};

static const LzField console_size_fields[] = {
    {"height", &lz_u16, offsetof(LzConsoleSize, height), LZ_MAYBE},
    {"width", &lz_u16, offsetof(LzConsoleSize, width), LZ_MAYBE},
    {0},
};

static const LzField scheduler_fields[] = {
    {"policy", LZ_ENUM(policy_names), offsetof(LzScheduler, policy), LZ_REQUIRED},
    {"nice", &lz_i32, offsetof(LzScheduler, nice), LZ_MAYBE},
    {"priority", &lz_u32, offsetof(LzScheduler, priority), LZ_MAYBE},
    {"flags", LZ_FLAGS(scheduler_flag_names), offsetof(LzScheduler, flags), LZ_MAYBE},
    {"runtime", &lz_u64, offsetof(LzScheduler, runtime), LZ_MAYBE},
    {"deadline", &lz_u64, offsetof(LzScheduler, deadline), LZ_MAYBE},
    {"period", &lz_u64, offsetof(LzScheduler, period), LZ_MAYBE},
    {0},
};

static const LzField io_priority_fields[] = {
    {"class", LZ_ENUM(io_class_names), offsetof(LzIoPriority, class), LZ_REQUIRED},
    {"priority", &lz_u32, offsetof(LzIoPriority, priority), LZ_MAYBE},
    {0},
};

static const LzField affinity_fields[] = {
    {"initial", &lz_ranges_type, offsetof(LzAffinity, initial), LZ_MAYBE},
    {"final", &lz_ranges_type, offsetof(LzAffinity, final), LZ_MAYBE},
    {0},
};

static const LzField process_fields[] = {
    {"terminal", &lz_bool, offsetof(LzProcess, terminal), LZ_MAYBE},
    {"consoleSize", LZ_OBJECT(LzConsoleSize, console_size_fields), offsetof(LzProcess, console_size), LZ_MAYBE},
    {"user", LZ_OBJECT(LzUser, user_fields), offsetof(LzProcess, user), LZ_MAYBE},
    {"args", &lz_strings, offsetof(LzProcess, args), LZ_REQUIRED},
    {"env", &lz_strings, offsetof(LzProcess, env), LZ_MAYBE},
    {"cwd", &lz_string, offsetof(LzProcess, cwd), LZ_REQUIRED},
    {"capabilities", LZ_POINTER(LZ_OBJECT(LzCapabilities, capability_fields)), offsetof(LzProcess, capabilities),
     LZ_MAYBE},
    {"rlimits", LZ_ARRAY(LZ_FINISHED(LzRlimit, rlimit_fields, finish_rlimit)), offsetof(LzProcess, rlimits), LZ_MAYBE},
    {"noNewPrivileges", &lz_bool, offsetof(LzProcess, no_new_privileges), LZ_MAYBE},
    {"apparmorProfile", &lz_name_type, offsetof(LzProcess, apparmor_profile), LZ_MAYBE},
    {"selinuxLabel", &lz_name_type, offsetof(LzProcess, selinux_label), LZ_MAYBE},
    {"oomScoreAdj", LZ_POINTER(&lz_i32), offsetof(LzProcess, oom_score_adj), LZ_MAYBE},
    {"scheduler", LZ_POINTER(LZ_FINISHED(LzScheduler, scheduler_fields, finish_scheduler)),
     offsetof(LzProcess, scheduler), LZ_MAYBE},
    {"ioPriority", LZ_POINTER(LZ_FINISHED(LzIoPriority, io_priority_fields, finish_io_priority)),
     offsetof(LzProcess, io_priority), LZ_MAYBE},
    {"execCPUAffinity", LZ_POINTER(LZ_OBJECT(LzAffinity, affinity_fields)), offsetof(LzProcess, exec_affinity),
     LZ_MAYBE},
    {0},
};

const LzType lz_process_type = {lz_schema_object, sizeof(LzProcess), process_fields, finish_process};
