#include "linux/attributes.h"
#include "linux/procfs.h"

#include <linux/ioprio.h>
#include <linux/keyctl.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's struct sched_attr, whose header clashes with the C library's. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
    uint32_t util_min, util_max;
} SchedulerAttributes;

static bool set_limit(uint32_t resource, struct rlimit limit, GError **error) {
    return setrlimit(resource, &limit) == 0
        || lz_fail(error, errno, "process.rlimits: set %s", lz_name_of(lz_rlimit_names, resource));
}

bool lz_attributes_raise_hard_limits(const LzProcess *process, GError **error) {
    LZ_EACH (limit, process->rlimits) {
        struct rlimit now = {0};
        if (getrlimit(limit->resource, &now) == 0 && limit->hard > now.rlim_max
            && !set_limit(limit->resource, (struct rlimit){now.rlim_cur, limit->hard}, error))
            return false;
    }
    return true;
}

bool lz_attributes_set_limits(const LzProcess *process, GError **error) {
    LZ_EACH (limit, process->rlimits)
        if (!set_limit(limit->resource, (struct rlimit){limit->soft, limit->hard}, error))
            return false;
    return true;
}

bool lz_attributes_set_oom_score(int proc_fd, pid_t pid, const LzProcess *process, GError **error) {
    if (!process->oom_score_adj)
        return true;
    g_autofree char *text = g_strdup_printf("%d", *process->oom_score_adj);
    g_autofree char *path = pid ? g_strdup_printf("%d/oom_score_adj", pid) : g_strdup("self/oom_score_adj");
    return lz_procfs_write(proc_fd, path, text, error) || lz_wrap(error, "process.oomScoreAdj");
}

static bool set_scheduler(const LzConfig *config, const LzScheduler *wanted, GError **error) {
    SchedulerAttributes attributes = {
        .size = sizeof attributes,
        .policy = wanted->policy,
        .flags = wanted->flags,
        .nice = wanted->nice,
        .priority = wanted->priority,
        .runtime = wanted->runtime,
        .deadline = wanted->deadline,
        .period = wanted->period,
    };
    if (syscall(SYS_sched_setattr, 0, &attributes, 0) == 0)
        return true;
    if (errno == EPERM && wanted->policy == SCHED_DEADLINE && config->resources.cpu.cpus)
        return lz_fail(error, 0,
                       "process scheduler can't be used together with AllowedCPUs (linux.resources.cpu.cpus)");
    return lz_fail(error, errno, "process.scheduler: apply it");
}

bool lz_attributes_tune(const LzConfig *config, const LzProcess *process, GError **error) {
    const LzIoPriority *io = process->io_priority;
    const LzMemoryPolicy *memory = config->memory_policy;
    if (io && syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, io->class << IOPRIO_CLASS_SHIFT | io->priority) < 0)
        return lz_fail(error, errno, "process.ioPriority: apply it");
    if (config->personality && personality(config->personality->domain) < 0)
        return lz_fail(error, errno, "linux.personality: apply it");
    if (memory && syscall(SYS_set_mempolicy, memory->mode | memory->flags, &memory->nodes.set, CPU_SETSIZE + 1) < 0)
        return lz_fail(error, errno, "linux.memoryPolicy: apply it");
    return !process->scheduler || set_scheduler(config, process->scheduler, error);
}

bool lz_attributes_set_affinity(const LzRanges *cpus, GError **error) {
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    return sched_setaffinity(0, sizeof all, cpus ? &cpus->set : &all) == 0
        || lz_fail(error, errno, "set the CPU affinity to %s", cpus ? cpus->text : "all");
}

bool lz_attributes_new_keyring(GError **error) {
    return syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0 || errno == ENOSYS
        || lz_fail(error, errno, "make a session keyring (--no-new-keyring keeps the caller's)");
}

bool lz_attributes_set_names(const LzConfig *config, GError **error) {
    if (config->hostname && sethostname(config->hostname, strlen(config->hostname)) < 0)
        return lz_fail(error, errno, "set hostname '%s'", config->hostname);
    if (config->domainname && setdomainname(config->domainname, strlen(config->domainname)) < 0)
        return lz_fail(error, errno, "set domainname '%s'", config->domainname);
    return true;
}
