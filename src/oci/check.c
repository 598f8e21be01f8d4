#include "oci/check.h"
#include "base/text.h"

#include <string.h>

/* The sysctls that belong to a namespace. Any other would change the host. A directory stands for all below it. */
static const LzName namespaced_sysctls[] = {
    {"sys/kernel/msgmax", CLONE_NEWIPC},
    {"sys/kernel/msgmnb", CLONE_NEWIPC},
    {"sys/kernel/msgmni", CLONE_NEWIPC},
    {"sys/kernel/sem", CLONE_NEWIPC},
    {"sys/kernel/shmall", CLONE_NEWIPC},
    {"sys/kernel/shmmax", CLONE_NEWIPC},
    {"sys/kernel/shmmni", CLONE_NEWIPC},
    {"sys/kernel/shm_rmid_forced", CLONE_NEWIPC},
    {"sys/fs/mqueue/", CLONE_NEWIPC},
    {"sys/net/", CLONE_NEWNET},
    {"sys/kernel/domainname", CLONE_NEWUTS},
    {"sys/user/", CLONE_NEWUSER},
    {0},
};

char *lz_sysctl_path(const char *key) {
    char *path = g_strconcat("sys/", key, NULL);
    if (key[strcspn(key, "./")] == '.')
        for (char *c = path + strlen("sys/"); *c; c++)
            if (*c == '.' || *c == '/')
                *c = *c == '.' ? '/' : '.';
    return path;
}

static bool needs_namespace(const char *field, uint32_t type, uint32_t separate, GError **error) {
    return separate & type
        || lz_fail(error, 0, "%s needs a %s namespace other than the host's", field,
                   lz_name_of(lz_namespace_names, type));
}

static bool covers(const char *name, const char *path) {
    if (g_str_has_suffix(name, "/"))
        return g_str_has_prefix(path, name) && !lz_text_has_word(path, '/', "..");
    return g_str_equal(path, name);
}

static bool check_sysctl(const LzConfig *config, const char *key, uint32_t separate, GError **error) {
    g_autofree char *path = lz_sysctl_path(key);
    g_autofree char *field = g_strdup_printf("linux.sysctl: '%s'", key);
    if (g_str_equal(path, "sys/kernel/hostname"))
        return lz_fail(error, 0, "%s is not allowed; use the field 'hostname'", field);
    if (g_str_equal(path, "sys/kernel/domainname") && config->domainname && *config->domainname
        && !g_str_equal(config->domainname, lz_pairs_get(config->sysctl, key)))
        return lz_fail(error, 0, "%s differs from the field 'domainname'", field);
    LZ_EACH_NAME (row, namespaced_sysctls)
        if (covers(row->name, path))
            return needs_namespace(field, row->value, separate, error);
    return lz_fail(error, 0, "%s is not in a separate kernel namespace", field);
}

static bool check_needs(const LzConfig *config, uint32_t separate, GError **error) {
    const struct {
        const char *field;
        bool used;
        uint32_t type;
    } needs[] = {
        {"hostname", config->hostname != NULL, CLONE_NEWUTS},
        {"domainname", config->domainname != NULL, CLONE_NEWUTS},
        {"linux.maskedPaths", config->masked_paths.count > 0, CLONE_NEWNS},
        {"linux.readonlyPaths", config->readonly_paths.count > 0, CLONE_NEWNS},
        {"linux.netDevices", config->net_devices.count > 0, CLONE_NEWNET},
        {"linux.timeOffsets", config->time_offsets.count > 0, CLONE_NEWTIME},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i].used && !needs_namespace(needs[i].field, needs[i].type, separate, error))
            return false;
    LZ_EACH (pair, config->sysctl)
        if (!check_sysctl(config, pair->key, separate, error))
            return false;
    return true;
}

static bool check_namespaces(const LzConfig *config, GError **error) {
    const LzNamespace *user = lz_config_namespace(config, CLONE_NEWUSER);
    const LzNamespace *time = lz_config_namespace(config, CLONE_NEWTIME);
    if (!user && (config->uid_map.count || config->gid_map.count))
        return lz_fail(error, 0, "linux.uidMappings and linux.gidMappings need a user namespace");
    if (user && !user->path && !(config->uid_map.count && config->gid_map.count))
        return lz_fail(error, 0, "a new user namespace needs linux.uidMappings and linux.gidMappings");
    if (time && time->path && config->time_offsets.count)
        return lz_fail(error, 0, "linux.timeOffsets cannot change a time namespace that exists");
    LZ_EACH (mount, config->mounts)
        if (mount->flags & LZ_MOUNT_IDMAP && !mount->uid_map.count && !user)
            return lz_fail(error, 0, "mount '%s': idmap needs mappings or a user namespace", mount->destination);
    return true;
}

static bool check_mapped(LzIdMap map, const char *kind, uint32_t id, GError **error) {
    LZ_EACH (range, map)
        if (id >= range->container_id && id - range->container_id < range->size)
            return true;
    return !map.count || lz_fail(error, 0, "process.user: %s %u is not in linux.%sMappings", kind, id, kind);
}

bool lz_check_user(const LzConfig *config, const LzUser *user, GError **error) {
    LZ_EACH (gid, user->additional_gids)
        if (!check_mapped(config->gid_map, "gid", *gid, error))
            return false;
    return check_mapped(config->uid_map, "uid", user->uid, error)
        && check_mapped(config->gid_map, "gid", user->gid, error);
}

bool lz_check_config(const LzConfig *config, uint32_t separate, GError **error) {
    if (config->oci_version && !g_str_has_prefix(config->oci_version, "1."))
        return lz_fail(error, 0, "ociVersion: '%s' is not supported, only 1.x", config->oci_version);
    /* These start in the image's directory, with the host's privileges. */
    LZ_EACH (hook, config->hooks[LZ_HOOK_CREATE_CONTAINER])
        if (!g_path_is_absolute(hook->path))
            return lz_fail(error, 0, "hooks.createContainer: '%s' must be an absolute path", hook->path);
    if (config->intel_rdt)
        return lz_fail(error, 0, "linux.intelRdt: Intel RDT is not supported");
    return check_namespaces(config, error) && check_needs(config, separate, error);
}
