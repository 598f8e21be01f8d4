#include "oci/config.h"

#include <linux/mempolicy.h>
#include <sys/personality.h>
#include <sys/stat.h>

const LzName lz_namespace_names[] = {
    {"cgroup", CLONE_NEWCGROUP}, {"ipc", CLONE_NEWIPC}, {"mount", CLONE_NEWNS},
    {"network", CLONE_NEWNET},   {"pid", CLONE_NEWPID}, {"time", CLONE_NEWTIME},
    {"user", CLONE_NEWUSER},     {"uts", CLONE_NEWUTS}, {0},
};

const LzName lz_memory_policy_modes[] = {
    LZ_NAME(MPOL_DEFAULT), LZ_NAME(MPOL_BIND),           LZ_NAME(MPOL_INTERLEAVE),        LZ_NAME(MPOL_PREFERRED),
    LZ_NAME(MPOL_LOCAL),   LZ_NAME(MPOL_PREFERRED_MANY), {"MPOL_WEIGHTED_INTERLEAVE", 6}, {0},
};

const LzName lz_memory_policy_flags[] = {
    LZ_NAME(MPOL_F_NUMA_BALANCING),
    LZ_NAME(MPOL_F_RELATIVE_NODES),
    LZ_NAME(MPOL_F_STATIC_NODES),
    {0},
};

static const LzName device_type_names[] = {{"c", S_IFCHR}, {"u", S_IFCHR}, {"b", S_IFBLK}, {"p", S_IFIFO}, {0}};
static const LzName personality_names[] = {{"LINUX", PER_LINUX}, {"LINUX32", PER_LINUX32}, {0}};

static bool finish_absolute(LzArena *arena, void *out, GError **error) {
    const char *path = *(const char **) out;
    return g_path_is_absolute(path) || lz_fail(error, 0, "'%s' must be an absolute path", path);
}
static const LzType absolute_path = {lz_schema_string, sizeof(char *), NULL, finish_absolute};

static bool read_propagation(LzReader *reader, const LzType *type, const LzJson *json, void *out) {
    return (json->kind == LZ_JSON_STRING && !*json->text) || lz_schema_enum(reader, type, json, out);
}
static const LzType propagation = {read_propagation, sizeof(uint32_t), lz_propagation_names, NULL};

/* Some tools write an empty object for "no profile". */
static bool read_profile(LzReader *reader, const LzType *type, const LzJson *json, void *out) {
    return (json->kind == LZ_JSON_OBJECT && json->count == 0) || lz_schema_pointer(reader, type, json, out);
}
static const LzType profile = {read_profile, sizeof(void *), &lz_seccomp_type, NULL};

static bool finish_hook(LzArena *arena, void *out, GError **error) {
    const LzHook *hook = out;
    return !hook->timeout || *hook->timeout > 0 || lz_fail(error, 0, "timeout must be above 0");
}

static bool finish_time_offset(LzArena *arena, void *out, GError **error) {
    const char *clock = ((LzTimeOffset *) out)->clock;
    return g_str_equal(clock, "monotonic") || g_str_equal(clock, "boottime")
        || lz_fail(error, 0, "the clock must be monotonic or boottime");
}

static bool finish_personality(LzArena *arena, void *out, GError **error) {
    return !((LzPersonality *) out)->flags.count || lz_fail(error, 0, "OCI defines no flags");
}

static const LzField hook_fields[] = {
    {"path", &lz_string, offsetof(LzHook, path), LZ_REQUIRED},
    {"args", &lz_strings, offsetof(LzHook, args), LZ_MAYBE},
    {"env", &lz_strings, offsetof(LzHook, env), LZ_MAYBE},
    {"timeout", LZ_POINTER(&lz_i32), offsetof(LzHook, timeout), LZ_MAYBE},
    {0},
};
static const LzType hooks = {lz_schema_array, sizeof(LzHooks), LZ_FINISHED(LzHook, hook_fields, finish_hook), NULL};

const LzField lz_hook_fields[] = {
    {"prestart", &hooks, offsetof(LzConfig, hooks[LZ_HOOK_PRESTART]), LZ_MAYBE},
    {"createRuntime", &hooks, offsetof(LzConfig, hooks[LZ_HOOK_CREATE_RUNTIME]), LZ_MAYBE},
    {"createContainer", &hooks, offsetof(LzConfig, hooks[LZ_HOOK_CREATE_CONTAINER]), LZ_MAYBE},
    {"startContainer", &hooks, offsetof(LzConfig, hooks[LZ_HOOK_START_CONTAINER]), LZ_MAYBE},
    {"poststart", &hooks, offsetof(LzConfig, hooks[LZ_HOOK_POSTSTART]), LZ_MAYBE},
    {"poststop", &hooks, offsetof(LzConfig, hooks[LZ_HOOK_POSTSTOP]), LZ_MAYBE},
    {0},
};

static const LzField namespace_fields[] = {
    {"type", LZ_ENUM(lz_namespace_names), offsetof(LzNamespace, type), LZ_REQUIRED},
    {"path", &lz_name_type, offsetof(LzNamespace, path), LZ_MAYBE},
    {0},
};

static const LzField device_fields[] = {
    {"path", &absolute_path, offsetof(LzDevice, path), LZ_REQUIRED},
    {"type", LZ_ENUM(device_type_names), offsetof(LzDevice, type), LZ_REQUIRED},
    {"major", &lz_u32, offsetof(LzDevice, major), LZ_MAYBE},
    {"minor", &lz_u32, offsetof(LzDevice, minor), LZ_MAYBE},
    {"fileMode", LZ_POINTER(&lz_u32), offsetof(LzDevice, file_mode), LZ_MAYBE},
    {"uid", &lz_id_type, offsetof(LzDevice, uid), LZ_MAYBE},
    {"gid", &lz_id_type, offsetof(LzDevice, gid), LZ_MAYBE},
    {0},
};

static const LzField time_offset_fields[] = {
    {"secs", &lz_i64, offsetof(LzTimeOffset, seconds), LZ_MAYBE},
    {"nanosecs", &lz_u32, offsetof(LzTimeOffset, nanoseconds), LZ_MAYBE},
    {0},
};

static const LzField net_device_fields[] = {
    {"name", &lz_name_type, offsetof(LzNetDevice, name), LZ_MAYBE},
    {0},
};

static const LzField personality_fields[] = {
    {"domain", LZ_ENUM(personality_names), offsetof(LzPersonality, domain), LZ_REQUIRED},
    {"flags", &lz_strings, offsetof(LzPersonality, flags), LZ_MAYBE},
    {0},
};

static const LzField memory_policy_fields[] = {
    {"mode", LZ_ENUM(lz_memory_policy_modes), offsetof(LzMemoryPolicy, mode), LZ_REQUIRED},
    {"nodes", &lz_ranges_type, offsetof(LzMemoryPolicy, nodes), LZ_MAYBE},
    {"flags", LZ_FLAGS(lz_memory_policy_flags), offsetof(LzMemoryPolicy, flags), LZ_MAYBE},
    {0},
};

static const LzField linux_fields[] = {
    {"namespaces", LZ_ARRAY(LZ_OBJECT(LzNamespace, namespace_fields)), offsetof(LzConfig, namespaces), LZ_MAYBE},
    {"uidMappings", &lz_id_map_type, offsetof(LzConfig, uid_map), LZ_MAYBE},
    {"gidMappings", &lz_id_map_type, offsetof(LzConfig, gid_map), LZ_MAYBE},
    {"timeOffsets", LZ_MAP(LZ_FINISHED(LzTimeOffset, time_offset_fields, finish_time_offset)),
     offsetof(LzConfig, time_offsets), LZ_MAYBE},
    {"sysctl", &lz_pairs, offsetof(LzConfig, sysctl), LZ_MAYBE},
    {"cgroupsPath", &lz_name_type, offsetof(LzConfig, cgroups_path), LZ_MAYBE},
    {"resources", &lz_resources_type, offsetof(LzConfig, resources), LZ_MAYBE},
    {"devices", LZ_ARRAY(LZ_OBJECT(LzDevice, device_fields)), offsetof(LzConfig, devices), LZ_MAYBE},
    {"netDevices", LZ_MAP(LZ_OBJECT(LzNetDevice, net_device_fields)), offsetof(LzConfig, net_devices), LZ_MAYBE},
    {"seccomp", &profile, offsetof(LzConfig, seccomp), LZ_MAYBE},
    {"rootfsPropagation", &propagation, offsetof(LzConfig, rootfs_propagation), LZ_MAYBE},
    {"maskedPaths", LZ_ARRAY(&absolute_path), offsetof(LzConfig, masked_paths), LZ_MAYBE},
    {"readonlyPaths", LZ_ARRAY(&absolute_path), offsetof(LzConfig, readonly_paths), LZ_MAYBE},
    {"mountLabel", &lz_name_type, offsetof(LzConfig, mount_label), LZ_MAYBE},
    {"personality", LZ_POINTER(LZ_FINISHED(LzPersonality, personality_fields, finish_personality)),
     offsetof(LzConfig, personality), LZ_MAYBE},
    {"memoryPolicy", LZ_POINTER(LZ_OBJECT(LzMemoryPolicy, memory_policy_fields)), offsetof(LzConfig, memory_policy),
     LZ_MAYBE},
    {"intelRdt", &lz_present, offsetof(LzConfig, intel_rdt), LZ_MAYBE},
    {0},
};

static const LzField root_fields[] = {
    {"path", &lz_string, offsetof(LzRoot, path), LZ_REQUIRED},
    {"readonly", &lz_bool, offsetof(LzRoot, readonly), LZ_MAYBE},
    {0},
};

static const LzField config_fields[] = {
    {"ociVersion", &lz_name_type, offsetof(LzConfig, oci_version), LZ_MAYBE},
    {"hostname", &lz_name_type, offsetof(LzConfig, hostname), LZ_MAYBE},
    {"domainname", &lz_name_type, offsetof(LzConfig, domainname), LZ_MAYBE},
    {"root", LZ_OBJECT(LzRoot, root_fields), offsetof(LzConfig, root), LZ_REQUIRED},
    {"process", &lz_process_type, offsetof(LzConfig, process), LZ_REQUIRED},
    {"mounts", LZ_ARRAY(&lz_mount_type), offsetof(LzConfig, mounts), LZ_MAYBE},
    {"hooks", LZ_OBJECT(LzConfig, lz_hook_fields), 0, LZ_MAYBE},
    {"annotations", &lz_pairs, offsetof(LzConfig, annotations), LZ_MAYBE},
    {"linux", LZ_OBJECT(LzConfig, linux_fields), 0, LZ_MAYBE},
    {0},
};

bool lz_config_parse(LzArena *arena, const char *text, size_t size, LzConfig *out, GError **error) {
    *out = (LzConfig){0};
    return lz_schema_read(arena, LZ_OBJECT(LzConfig, config_fields), text, size, out, error);
}

const LzNamespace *lz_config_namespace(const LzConfig *config, uint32_t type) {
    LZ_EACH (namespace, config->namespaces)
        if (namespace->type == type)
            return namespace;
    return NULL;
}
