#include "oci/mount.h"

#include <string.h>
#include <sys/mount.h>

const LzName lz_propagation_names[] = {
    {"private", MS_PRIVATE},
    {"rprivate", MS_PRIVATE | MS_REC},
    {"shared", MS_SHARED},
    {"rshared", MS_SHARED | MS_REC},
    {"slave", MS_SLAVE},
    {"rslave", MS_SLAVE | MS_REC},
    {"unbindable", MS_UNBINDABLE},
    {"runbindable", MS_UNBINDABLE | MS_REC},
    {0},
};

static const LzName flag_options[] = {
    {"bind", LZ_MOUNT_BIND},
    {"rbind", LZ_MOUNT_BIND | LZ_MOUNT_RECURSIVE},
    {"idmap", LZ_MOUNT_IDMAP},
    {"ridmap", LZ_MOUNT_IDMAP | LZ_MOUNT_IDMAP_RECURSIVE},
    {"tmpcopyup", LZ_MOUNT_COPY_UP},
    {"remount", LZ_MOUNT_REMOUNT},
    /* These change nothing that a container can see. */
    {"defaults", 0},
    {"silent", 0},
    {"loud", 0},
    {"iversion", 0},
    {"noiversion", 0},
    {0},
};

/* Every file system takes these as data. */
static const char *const superblock_options[] = {"sync",       "async", "dirsync", "lazytime",
                                                 "nolazytime", "mand",  "nomand",  NULL};

/* Each also has a recursive form, with an "r" in front. */
static const struct {
    const char *name;
    LzAttributes change;
} attribute_options[] = {
    {"ro", {MOUNT_ATTR_RDONLY, 0}},
    {"rw", {0, MOUNT_ATTR_RDONLY}},
    {"nosuid", {MOUNT_ATTR_NOSUID, 0}},
    {"suid", {0, MOUNT_ATTR_NOSUID}},
    {"nodev", {MOUNT_ATTR_NODEV, 0}},
    {"dev", {0, MOUNT_ATTR_NODEV}},
    {"noexec", {MOUNT_ATTR_NOEXEC, 0}},
    {"exec", {0, MOUNT_ATTR_NOEXEC}},
    {"nosymfollow", {MOUNT_ATTR_NOSYMFOLLOW, 0}},
    {"symfollow", {0, MOUNT_ATTR_NOSYMFOLLOW}},
    {"nodiratime", {MOUNT_ATTR_NODIRATIME, 0}},
    {"diratime", {0, MOUNT_ATTR_NODIRATIME}},
    {"noatime", {MOUNT_ATTR_NOATIME, MOUNT_ATTR__ATIME}},
    {"atime", {MOUNT_ATTR_RELATIME, MOUNT_ATTR__ATIME}},
    {"relatime", {MOUNT_ATTR_RELATIME, MOUNT_ATTR__ATIME}},
    {"norelatime", {MOUNT_ATTR_STRICTATIME, MOUNT_ATTR__ATIME}},
    {"strictatime", {MOUNT_ATTR_STRICTATIME, MOUNT_ATTR__ATIME}},
    {"nostrictatime", {MOUNT_ATTR_RELATIME, MOUNT_ATTR__ATIME}},
};

static bool apply_attribute(LzAttributes *attributes, const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(attribute_options); i++) {
        LzAttributes change = attribute_options[i].change;
        if (g_str_equal(attribute_options[i].name, name)) {
            attributes->set = (attributes->set & ~change.clear) | change.set;
            attributes->clear |= change.clear; /* The kernel clears before it sets. */
            return true;
        }
    }
    return false;
}

static void apply_option(LzArena *arena, LzMount *mount, const char *option) {
    const LzName *flag = lz_name_find(flag_options, option);
    const LzName *propagation = lz_name_find(lz_propagation_names, option);
    if (flag)
        mount->flags |= flag->value;
    else if (propagation)
        lz_list_append(arena, mount->propagation, propagation->value);
    else if (!apply_attribute(&mount->attributes, option)
             && !(option[0] == 'r' && apply_attribute(&mount->recursive_attributes, option + 1)))
        lz_list_append(arena, mount->data, option);
}

/* Other runtimes join the options with commas, so some configs hold several in one string. */
static bool apply_options(LzArena *arena, LzMount *mount, GError **error) {
    enum { MAX_OPTIONS = 256 };
    size_t count = 0;
    LZ_EACH (entry, mount->options) {
        char *rest = lz_arena_keep(arena, g_strdup(*entry));
        for (const char *option = NULL; (option = strsep(&rest, strchr(*entry, '"') ? "" : ","));) {
            if (++count > MAX_OPTIONS)
                return lz_fail(error, 0, "more than the limit of %d options", MAX_OPTIONS);
            if (*option)
                apply_option(arena, mount, option);
        }
    }
    return true;
}

/* The kernel ignores data on a bind mount, so a mistyped "ro" would leave it writable. */
static bool check_bind_data(LzStrings data, GError **error) {
    LZ_EACH (option, data) {
        g_autofree char *plain = g_strstrip(g_ascii_strdown(*option, -1));
        const char *meant = g_str_has_prefix(plain, "read") && strstr(plain, "only") ? "ro" : plain;
        if (apply_attribute(&(LzAttributes){0}, meant)
            || (*meant == 'r' && apply_attribute(&(LzAttributes){0}, meant + 1)))
            return lz_fail(error, 0, "unknown option '%s'; write '%s'", *option, meant);
    }
    return true;
}

bool lz_mount_finish(LzArena *arena, LzMount *mount, GError **error) {
    if (!*mount->destination)
        return lz_fail(error, 0, "destination is empty");
    char *clean = lz_arena_keep(arena, g_canonicalize_filename(mount->destination, "/"));
    mount->destination = clean + g_str_has_prefix(clean, "//"); /* POSIX lets two leading slashes stand. */
    mount->flags = (g_strcmp0(mount->type, "bind") == 0 ? LZ_MOUNT_BIND : 0)
        | (mount->uid_map.count || mount->gid_map.count ? LZ_MOUNT_IDMAP : 0);
    if (!apply_options(arena, mount, error))
        return false;

    bool bind = mount->flags & LZ_MOUNT_BIND;
    if (!(mount->flags & LZ_MOUNT_REMOUNT) && !(bind ? mount->source : mount->type))
        return lz_fail(error, 0, "'%s' needs a %s", mount->destination, bind ? "source" : "type");
    if (!mount->uid_map.count != !mount->gid_map.count)
        return lz_fail(error, 0, "uidMappings and gidMappings must be given together");
    if (mount->flags & LZ_MOUNT_COPY_UP && (bind || g_strcmp0(mount->type, "tmpfs") != 0))
        return lz_fail(error, 0, "tmpcopyup is only for a tmpfs");
    return !bind || check_bind_data(mount->data, error);
}

static bool finish_mount(LzArena *arena, void *out, GError **error) {
    return lz_mount_finish(arena, out, error);
}

bool lz_mount_is_read_only(const LzMount *mount) {
    return (mount->attributes.set | mount->recursive_attributes.set) & MOUNT_ATTR_RDONLY;
}

LzStrings lz_mount_option_names(LzArena *arena) {
    LzStrings names = {0};
    LZ_EACH_NAME (row, flag_options)
        lz_list_append(arena, names, row->name);
    LZ_EACH_NAME (row, lz_propagation_names)
        lz_list_append(arena, names, row->name);
    for (const char *const *name = superblock_options; *name; name++)
        lz_list_append(arena, names, *name);
    for (size_t i = 0; i < G_N_ELEMENTS(attribute_options); i++) {
        lz_list_append(arena, names, attribute_options[i].name);
        lz_list_append(arena, names, lz_arena_printf(arena, "r%s", attribute_options[i].name));
    }
    return names;
}

static const LzField id_range_fields[] = {
    {"containerID", &lz_u32, offsetof(LzIdRange, container_id), LZ_MAYBE},
    {"hostID", &lz_u32, offsetof(LzIdRange, host_id), LZ_REQUIRED},
    {"size", &lz_u32, offsetof(LzIdRange, size), LZ_REQUIRED},
    {0},
};

const LzType lz_id_map_type = {lz_schema_array, sizeof(LzIdMap), LZ_OBJECT(LzIdRange, id_range_fields), NULL};

static const LzField mount_fields[] = {
    {"destination", &lz_string, offsetof(LzMount, destination), LZ_REQUIRED},
    {"source", &lz_name_type, offsetof(LzMount, source), LZ_MAYBE},
    {"type", &lz_name_type, offsetof(LzMount, type), LZ_MAYBE},
    {"options", &lz_strings, offsetof(LzMount, options), LZ_MAYBE},
    {"uidMappings", &lz_id_map_type, offsetof(LzMount, uid_map), LZ_MAYBE},
    {"gidMappings", &lz_id_map_type, offsetof(LzMount, gid_map), LZ_MAYBE},
    {0},
};

const LzType lz_mount_type = {lz_schema_object, sizeof(LzMount), mount_fields, finish_mount};
