/* config.json as plain structs. Everything they point to lives in the arena. */
#pragma once

#include "oci/mount.h"
#include "oci/resources.h"
#include "oci/seccomp.h"

#define LZ_OCI_VERSION_MIN "1.0.0"
#define LZ_OCI_VERSION "1.3.0"
#define LZ_POLICY_ANNOTATION "io.lazaret.policy"

typedef enum {
    LZ_HOOK_PRESTART,
    LZ_HOOK_CREATE_RUNTIME,
    LZ_HOOK_CREATE_CONTAINER,
    LZ_HOOK_START_CONTAINER,
    LZ_HOOK_POSTSTART,
    LZ_HOOK_POSTSTOP,
    LZ_HOOK_KINDS,
} LzHookKind;

typedef struct {
    const char *path;
    LzStrings args, env;
    const int32_t *timeout;
} LzHook;
typedef LZ_LIST(LzHook) LzHooks;

typedef struct {
    uint32_t type;    /* A CLONE_NEW flag. */
    const char *path; /* NULL for a new one. */
} LzNamespace;

typedef struct {
    const char *path;
    uint32_t type; /* S_IFCHR, S_IFBLK or S_IFIFO. */
    uint32_t major, minor;
    const uint32_t *file_mode;
    uint32_t uid, gid;
} LzDevice;

typedef struct {
    const char *clock;
    int64_t seconds;
    uint32_t nanoseconds;
} LzTimeOffset;

typedef struct {
    const char *host_name, *name;
} LzNetDevice;

typedef struct {
    uint32_t domain;
    LzStrings flags;
} LzPersonality;

typedef struct {
    uint32_t mode, flags;
    LzRanges nodes;
} LzMemoryPolicy;

typedef struct {
    const char *path;
    bool readonly;
} LzRoot;

typedef enum {
    LZ_FILE_TEXT, /* Without one, a directory. */
    LZ_FILE_LINK,
    LZ_FILE_COPY, /* The text is a path of the host's. If that cannot be read, the file is left out. */
} LzFileKind;

typedef struct {
    const char *path, *text;
    LzFileKind kind;
} LzFile;

/* How the first process stands to the workload. With either but the first, it is made under the uid that owns its user
 * namespace, which need not be mapped there, and its files belong to process.user. All its namespaces are then new, and
 * the runtime's process makes no other container. */
typedef enum {
    LZ_INIT_PLAIN,
    LZ_INIT_INSIDE, /* It then becomes process.user. */
    LZ_INIT_APART,  /* It keeps that uid, and leaves the cgroups that limit memory, pids and CPU. */
} LzInitKind;

/* What OCI cannot say. None of it is read from config.json. */
typedef struct {
    LzFilters filters;         /* A call must pass each of these in turn, and then linux.seccomp. */
    const LzStrings *landlock; /* If set, only what lies below these paths can be written. */
    LZ_LIST(LzFile) files;     /* Made once the mounts are. */
    const char *linkless;      /* If set, no link may lie on the way to a mount below this path. */
    bool guards_system;        /* No link may lead a mount into /dev, /proc or /sys. */
    const char *empty;         /* If set and there, a directory inside that can never have an entry. It masks others. */
    uint32_t userns_owner;     /* If set, a new user namespace belongs to this host uid, and not to ours. */
    LzInitKind init_kind;
    /* If there are any, the IPC namespace is made before the user namespace, in which only a uid 0 could set them. */
    LzPairs ipc_sysctls;
} LzExtras;

typedef struct {
    const char *oci_version, *hostname, *domainname;
    LzRoot root;
    LzProcess process;
    LZ_LIST(LzMount) mounts;
    LzHooks hooks[LZ_HOOK_KINDS];
    LzPairs annotations;

    /* From "linux". */
    LZ_LIST(LzNamespace) namespaces;
    LzIdMap uid_map, gid_map;
    LZ_LIST(LzTimeOffset) time_offsets;
    LzPairs sysctl;
    const char *cgroups_path, *mount_label;
    LzResources resources;
    LZ_LIST(LzDevice) devices;
    LZ_LIST(LzNetDevice) net_devices;
    const LzSeccomp *seccomp;
    uint32_t rootfs_propagation; /* MS_ flags, or 0. */
    LzStrings masked_paths, readonly_paths;
    const LzPersonality *personality;
    const LzMemoryPolicy *memory_policy;
    bool intel_rdt;

    LzExtras extras;
} LzConfig;

extern const LzName lz_namespace_names[], lz_memory_policy_modes[], lz_memory_policy_flags[];

/* The keys of "hooks", by kind. */
extern const LzField lz_hook_fields[];

bool lz_config_parse(LzArena *arena, const char *text, size_t size, LzConfig *out, GError **error);

/* config_write.c. Only what a later command needs: the root, the mounts, the namespaces, their ids, and the process
 * without its capabilities. To be freed. */
char *lz_config_format(const LzConfig *config);

/* The entry for this type of namespace, or NULL. */
const LzNamespace *lz_config_namespace(const LzConfig *config, uint32_t type);
