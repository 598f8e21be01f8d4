#include "oci/resources.h"

#include <string.h>

/* A device rule as it is written, where an absent member means "any". */
typedef struct {
    bool allow;
    uint32_t type;
    const int64_t *major, *minor;
    const char *access;
} WrittenRule;

static const LzName rule_type_names[] = {{"a", 'a'}, {"b", 'b'}, {"c", 'c'}, {"", 'a'}, {0}};

static const LzField rule_fields[] = {
    {"allow", &lz_bool, offsetof(WrittenRule, allow), LZ_MAYBE},
    {"type", LZ_ENUM(rule_type_names), offsetof(WrittenRule, type), LZ_MAYBE},
    {"major", LZ_POINTER(&lz_i64), offsetof(WrittenRule, major), LZ_MAYBE},
    {"minor", LZ_POINTER(&lz_i64), offsetof(WrittenRule, minor), LZ_MAYBE},
    {"access", &lz_name_type, offsetof(WrittenRule, access), LZ_MAYBE},
    {0},
};

static uint32_t access_bits(const char *letters) {
    if (strspn(letters, "rwm") != strlen(letters))
        return 0;
    return (strchr(letters, 'r') ? LZ_DEVICE_READ : 0) | (strchr(letters, 'w') ? LZ_DEVICE_WRITE : 0)
        | (strchr(letters, 'm') ? LZ_DEVICE_MKNOD : 0);
}

static bool read_rule(LzReader *reader, const LzType *type, const LzJson *json, void *out) {
    WrittenRule written = {.type = 'a'};
    if (!lz_schema_object(reader, type, json, &written))
        return false;
    *(LzDeviceRule *) out = (LzDeviceRule){
        .allow = written.allow,
        .type = written.type,
        .major = written.major ? *written.major : LZ_ANY,
        .minor = written.minor ? *written.minor : LZ_ANY,
        .access = access_bits(written.access ? written.access : "rwm"),
    };
    return true;
}

static bool finish_rule(LzArena *arena, void *out, GError **error) {
    const LzDeviceRule *rule = out;
    if (rule->major < LZ_ANY || rule->major > INT32_MAX || rule->minor < LZ_ANY || rule->minor > INT32_MAX)
        return lz_fail(error, 0, "major or minor is out of range");
    return rule->access || lz_fail(error, 0, "access must be made of r, w and m");
}

/* These become part of a file name. */
static bool check_file_name(const char *name, GError **error) {
    return !strchr(name, '/') || lz_fail(error, 0, "'%s' must not contain a slash", name);
}

static bool finish_resources(LzArena *arena, void *out, GError **error) {
    const LzResources *resources = out;
    const LzMemory *memory = &resources->memory;
    if (memory->limit < -1 || memory->swap < -1 || memory->reservation < -1)
        return lz_fail(error, 0, "memory: a size must be positive, or -1 for no limit");
    LZ_EACH (limit, resources->hugepages)
        if (!check_file_name(limit->page_size, error))
            return lz_wrap(error, "hugepageLimits");
    LZ_EACH (pair, resources->unified) {
        if (!check_file_name(pair->key, error))
            return lz_wrap(error, "unified");
        if (pair->key[0] == '.' || !strchr(pair->key, '.'))
            return lz_fail(error, 0, "unified: '%s' must have the form CONTROLLER.PARAMETER", pair->key);
    }
    return true;
}

static const LzField memory_fields[] = {
    {"limit", &lz_i64, offsetof(LzMemory, limit), LZ_MAYBE},
    {"reservation", &lz_i64, offsetof(LzMemory, reservation), LZ_MAYBE},
    {"swap", &lz_i64, offsetof(LzMemory, swap), LZ_MAYBE},
    {"swappiness", LZ_POINTER(&lz_u64), offsetof(LzMemory, swappiness), LZ_MAYBE},
    {"disableOOMKiller", &lz_bool, offsetof(LzMemory, disable_oom_killer), LZ_MAYBE},
    {"checkBeforeUpdate", &lz_bool, offsetof(LzMemory, check_before_update), LZ_MAYBE},
    {0},
};

static const LzField cpu_fields[] = {
    {"shares", &lz_u64, offsetof(LzCpu, shares), LZ_MAYBE},
    {"quota", &lz_i64, offsetof(LzCpu, quota), LZ_MAYBE},
    {"burst", LZ_POINTER(&lz_u64), offsetof(LzCpu, burst), LZ_MAYBE},
    {"period", &lz_u64, offsetof(LzCpu, period), LZ_MAYBE},
    {"realtimeRuntime", &lz_i64, offsetof(LzCpu, realtime_runtime), LZ_MAYBE},
    {"realtimePeriod", &lz_u64, offsetof(LzCpu, realtime_period), LZ_MAYBE},
    {"cpus", &lz_name_type, offsetof(LzCpu, cpus), LZ_MAYBE},
    {"mems", &lz_name_type, offsetof(LzCpu, mems), LZ_MAYBE},
    {"idle", LZ_POINTER(&lz_i64), offsetof(LzCpu, idle), LZ_MAYBE},
    {0},
};

static const LzField pids_fields[] = {
    {"limit", LZ_POINTER(&lz_i64), 0, LZ_MAYBE},
    {0},
};

static const LzField block_device_fields[] = {
    {"major", &lz_u32, offsetof(LzBlockDevice, major), LZ_REQUIRED},
    {"minor", &lz_u32, offsetof(LzBlockDevice, minor), LZ_REQUIRED},
    {"rate", &lz_u64, offsetof(LzBlockDevice, rate), LZ_MAYBE},
    {"weight", &lz_u16, offsetof(LzBlockDevice, weight), LZ_MAYBE},
    {"leafWeight", &lz_u16, offsetof(LzBlockDevice, leaf_weight), LZ_MAYBE},
    {0},
};
static const LzType block_devices = {lz_schema_array, sizeof(LzBlockDevices),
                                     LZ_OBJECT(LzBlockDevice, block_device_fields), NULL};

static const LzField block_io_fields[] = {
    {"weight", &lz_u16, offsetof(LzBlockIo, weight), LZ_MAYBE},
    {"leafWeight", &lz_u16, offsetof(LzBlockIo, leaf_weight), LZ_MAYBE},
    {"weightDevice", &block_devices, offsetof(LzBlockIo, weights), LZ_MAYBE},
    {"throttleReadBpsDevice", &block_devices, offsetof(LzBlockIo, throttles[LZ_READ_BPS]), LZ_MAYBE},
    {"throttleWriteBpsDevice", &block_devices, offsetof(LzBlockIo, throttles[LZ_WRITE_BPS]), LZ_MAYBE},
    {"throttleReadIOPSDevice", &block_devices, offsetof(LzBlockIo, throttles[LZ_READ_IOPS]), LZ_MAYBE},
    {"throttleWriteIOPSDevice", &block_devices, offsetof(LzBlockIo, throttles[LZ_WRITE_IOPS]), LZ_MAYBE},
    {0},
};

static const LzField hugepage_fields[] = {
    {"pageSize", &lz_string, offsetof(LzHugepageLimit, page_size), LZ_REQUIRED},
    {"limit", &lz_u64, offsetof(LzHugepageLimit, limit), LZ_REQUIRED},
    {0},
};

static const LzField priority_fields[] = {
    {"name", &lz_string, offsetof(LzInterfacePriority, name), LZ_REQUIRED},
    {"priority", &lz_u32, offsetof(LzInterfacePriority, priority), LZ_REQUIRED},
    {0},
};

static const LzField network_fields[] = {
    {"classID", &lz_u32, offsetof(LzNetwork, class_id), LZ_MAYBE},
    {"priorities", LZ_ARRAY(LZ_OBJECT(LzInterfacePriority, priority_fields)), offsetof(LzNetwork, priorities),
     LZ_MAYBE},
    {0},
};

static const LzField rdma_fields[] = {
    {"hcaHandles", LZ_POINTER(&lz_u32), offsetof(LzRdmaLimit, handles), LZ_MAYBE},
    {"hcaObjects", LZ_POINTER(&lz_u32), offsetof(LzRdmaLimit, objects), LZ_MAYBE},
    {0},
};

static const LzType rule_type = {read_rule, sizeof(LzDeviceRule), rule_fields, finish_rule};

static const LzField resources_fields[] = {
    {"devices", LZ_ARRAY(&rule_type), offsetof(LzResources, devices), LZ_MAYBE},
    {"memory", LZ_OBJECT(LzMemory, memory_fields), offsetof(LzResources, memory), LZ_MAYBE},
    {"cpu", LZ_OBJECT(LzCpu, cpu_fields), offsetof(LzResources, cpu), LZ_MAYBE},
    {"pids", LZ_OBJECT(int64_t *, pids_fields), offsetof(LzResources, pids_limit), LZ_MAYBE},
    {"blockIO", LZ_OBJECT(LzBlockIo, block_io_fields), offsetof(LzResources, block_io), LZ_MAYBE},
    {"hugepageLimits", LZ_ARRAY(LZ_OBJECT(LzHugepageLimit, hugepage_fields)), offsetof(LzResources, hugepages),
     LZ_MAYBE},
    {"network", LZ_OBJECT(LzNetwork, network_fields), offsetof(LzResources, network), LZ_MAYBE},
    {"rdma", LZ_MAP(LZ_OBJECT(LzRdmaLimit, rdma_fields)), offsetof(LzResources, rdma), LZ_MAYBE},
    {"unified", &lz_pairs, offsetof(LzResources, unified), LZ_MAYBE},
    {0},
};

const LzType lz_resources_type = {lz_schema_object, sizeof(LzResources), resources_fields, finish_resources};
