#include "sandbox/layout.h"
#include "base/text.h"
#include "linux/self.h"
#include "policy/apply.h"
#include "policy/tiers.h"
#include "sandbox/reach.h"
#include "warden/view.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEVICE_GROUP = 999 };

typedef struct {
    const char *destination, *type, *options;
} NewMount;

/* The root is a tmpfs of its own, so that no directory of the host's needs mount points. */
static const NewMount first_mounts[] = {
    {"/", "tmpfs", "nosuid,nodev,mode=755,size=16m,nr_inodes=16k"},
    {"/proc", "proc", "nosuid,nodev,noexec"},
    {"/sys", "sysfs", "ro,nosuid,nodev,noexec"},
    {"/sys/fs/cgroup", "cgroup", "ro,nosuid,nodev,noexec"}, /* Where Java and Go read their limits. */
    {0},
};

/* Late, because the workspace follows /dev and waits for the warden, which meanwhile has time to start. */
static const NewMount device_mounts[] = {
    {"/dev", "tmpfs", "ro,nosuid,mode=755,size=64k"},
    {"/dev/pts", "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,max=64"},
    {0},
};

static const char *const base_env[] = {
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME=/tmp",
    "USER=agent",
};

/* The caller ends the object. */
static void begin_mount(LzWriter *writer, const char *type, const char *source, const char *destination,
                        const char *options) {
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "destination", destination);
    lz_writer_string(writer, "type", type);
    lz_writer_string(writer, "source", source);
    lz_writer_strings(writer, "options", LZ_STRINGS(options));
}

static void write_new_mounts(LzWriter *writer, const NewMount *mounts) {
    for (const NewMount *mount = mounts; mount->type; mount++) {
        begin_mount(writer, mount->type, mount->type, mount->destination, mount->options);
        lz_writer_object_end(writer);
    }
}

void lz_layout_bind(const LzLayoutDraft *draft, const char *source, const char *destination) {
    begin_mount(draft->writer, "bind", source, lz_arena_printf(draft->arena, "%s%s", draft->prefix, destination),
                "rbind,rprivate,rro,rnosuid,rnodev");
    lz_writer_object_end(draft->writer);
}

static void write_range(LzWriter *writer, uint32_t inside, uint32_t outside) {
    lz_writer_object(writer, NULL);
    lz_writer_number(writer, "containerID", inside);
    lz_writer_number(writer, "hostID", outside);
    lz_writer_number(writer, "size", 1);
    lz_writer_object_end(writer);
}

/* An ordinary user is root of the namespace, which no process in it ever is, so as to reach the workspace. */
static void write_map(LzWriter *writer, const char *key, uint32_t inside, uint32_t leased, uint32_t own,
                      gid_t of_device) {
    lz_writer_array(writer, key);
    write_range(writer, inside, leased);
    if (geteuid() != 0)
        write_range(writer, 0, own);
    if (of_device)
        write_range(writer, DEVICE_GROUP, of_device);
    lz_writer_array_end(writer);
}

static bool bind_writable(const LzLayoutDraft *draft, const LzPolicyMount *mount, const LzLease *lease,
                          GError **error) {
    LzWriter *writer = draft->writer;
    struct stat st;
    if (lz_self_is_rootless())
        return lz_fail(error, 0, "only root can map its ids, as a writable mount needs; use --in and --out");
    if (stat(mount->source, &st) < 0)
        return lz_fail(error, errno, "open it");
    if (st.st_uid == 0 || st.st_gid == 0)
        return lz_fail(error, 0, "what is written there would belong to root; give it another owner and group");
    begin_mount(writer, "bind", mount->source, lz_arena_printf(draft->arena, "%s%s", draft->prefix, mount->target),
                "bind,rprivate,nosuid,nodev");
    write_map(writer, "uidMappings", st.st_uid, lease->uid, 0, 0);
    write_map(writer, "gidMappings", st.st_gid, lease->gid, 0, 0);
    lz_writer_object_end(writer);
    return true;
}

static bool write_roots(const LzLayoutDraft *outer, const LzLayoutDraft *inner, const LzOwner *owner, GError **error) {
    const char *tree = owner->order->tree;
    return (!tree || lz_reach_check(&owner->job->policy, tree, LZ_NO_STEP, error))
        && (!*inner->prefix || lz_layout_tree(outer, NULL, error)) && lz_layout_tree(inner, tree, error);
}

/* After the workspace, by when the warden has made them. An engine is to see the machine as it is. */
static void bind_view(const LzLayoutDraft *draft, const LzOwner *owner) {
    for (size_t i = 0; i < LZ_VIEW_FILES && owner->job->policy.tier == LZ_TIER_PROCESS; i++) {
        const char *source = lz_arena_printf(draft->arena, "%s%s", owner->order->id, strrchr(lz_view_paths[i], '/'));
        lz_layout_bind(draft, source, lz_view_paths[i]); /* The bundle is the state directory. */
    }
}

/* They would be made in the mount's source, or not at all if that is read-only. */
static void drop_files_below(const char *target, LzExtras *extras) {
    size_t kept = 0;
    LZ_EACH (file, extras->files)
        if (!lz_text_path_within(file->path, target))
            extras->files.items[kept++] = *file;
    extras->files.count = kept;
}

static bool write_mounts(const LzLayoutDraft *outer, const LzOwner *owner, GError **error) {
    const LzPolicy *policy = &owner->job->policy;
    LzLayoutDraft inner = *outer;
    inner.prefix = lz_tier_has_guest(policy->tier) ? LZ_GUEST : "";
    inner.is_engines = policy->tier == LZ_TIER_WASM;
    /* A link would be followed from the outer root, and could put a mount over the engine. */
    outer->extras->linkless = *inner.prefix ? inner.prefix : NULL;
    write_new_mounts(outer->writer, first_mounts);
    if (!write_roots(outer, &inner, owner, error))
        return lz_wrap(error, "root");
    write_new_mounts(outer->writer, device_mounts);
    bind_view(outer, owner);
    if (policy->tier && !lz_reach_check(policy, owner->engine.found, LZ_NO_STEP, error))
        return lz_wrap(error, "'%s'", owner->engine.found);
    LZ_EACH (bind, owner->engine.binds) {
        if (policy->tier && !lz_reach_check(policy, bind->key, LZ_NO_STEP, error))
            return lz_wrap(error, "'%s'", bind->key);
        lz_layout_bind(outer, bind->key, bind->value);
    }
    LZ_EACH (file, owner->engine.files)
        lz_list_append(outer->arena, outer->extras->files, *file);
    LZ_EACH (mount, policy->mounts) {
        if (!lz_reach_check(policy, mount->source, LZ_NO_STEP, error)
            || (mount->writable && !bind_writable(&inner, mount, &owner->workspace.lease, error)))
            return lz_wrap(error, "mounts: '%s'", mount->source);
        if (!mount->writable)
            lz_layout_bind(&inner, mount->source, mount->target);
        drop_files_below(lz_arena_printf(outer->arena, "%s%s", inner.prefix, mount->target), outer->extras);
    }
    return true;
}

/* No higher than the caller's, which may not be ours to raise. */
static void write_rlimit(LzWriter *writer, int resource, uint64_t wanted) {
    struct rlimit ours = {0};
    getrlimit((unsigned) resource, &ours);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "type", lz_name_of(lz_rlimit_names, (uint32_t) resource));
    lz_writer_number(writer, "soft", MIN(wanted, ours.rlim_max));
    lz_writer_number(writer, "hard", MIN(wanted, ours.rlim_max));
    lz_writer_object_end(writer);
}

static void write_init(LzWriter *writer, const LzOwner *owner, gid_t of_device) {
    lz_writer_object(writer, "process");
    lz_writer_strings(writer, "args", owner->engine.args);
    lz_writer_string(writer, "cwd",
                     owner->job->policy.tier ? "/" : LZ_WORKSPACE); /* An engine might read its settings there. */
    lz_writer_number(writer, "oomScoreAdj", 1000); /* If the machine runs short, a sandbox goes first. */
    lz_writer_object(writer, "user");
    lz_writer_number(writer, "uid", LZ_SANDBOX_ID);
    lz_writer_number(writer, "gid", LZ_SANDBOX_ID);
    if (of_device)
        lz_writer_raw(writer, "additionalGids", lz_arena_printf(owner->container->arena, "[%d]", DEVICE_GROUP));
    lz_writer_object_end(writer);
    lz_writer_array(writer, "rlimits");
    write_rlimit(writer, RLIMIT_NOFILE,
                 lz_tier_has_guest(owner->job->policy.tier) ? 65536
                                                            : 4096); /* An engine holds those of all its processes. */
    write_rlimit(writer, RLIMIT_SIGPENDING, 1024); /* These two count against an ordinary user's as well. */
    write_rlimit(writer, RLIMIT_MSGQUEUE, 128 << 10);
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
}

static void write_linux(LzWriter *writer, const char *cgroup, const LzLease *lease, gid_t of_device) {
    lz_writer_object(writer, "linux");
    lz_writer_string(writer, "cgroupsPath", cgroup);
    write_map(writer, "uidMappings", LZ_SANDBOX_ID, lease->uid, geteuid(), 0);
    write_map(writer, "gidMappings", LZ_SANDBOX_ID, lease->gid, getegid(), of_device);
    /* For an ordinary user these come out of their own, who has 128 instances by default. */
    lz_writer_pairs(
        writer, "sysctl",
        (LzPairs){(LzPair[]){{"user.max_inotify_instances", "8"}, {"user.max_inotify_watches", "4096"}}, 2});
    lz_writer_array(writer, "namespaces");
    LZ_EACH_NAME (namespace, lz_namespace_names) {
        if (namespace->value == CLONE_NEWTIME)
            continue;
        lz_writer_object(writer, NULL);
        lz_writer_string(writer, "type", namespace->name);
        lz_writer_object_end(writer);
    }
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
}

/* The group through which the engine can open its device, or 0 if it needs none or we can give it none. */
static gid_t find_device_group(const LzEngine *engine) {
    struct stat st;
    return engine->device && geteuid() == 0 && stat(engine->device, &st) == 0 && !(st.st_mode & S_IWOTH) ? st.st_gid
                                                                                                         : 0;
}

const char *lz_layout_describe(const LzOwner *owner, bool systemd, LzExtras *extras, GError **error) {
    LzArena *arena = owner->container->arena;
    gid_t of_device = find_device_group(&owner->engine);
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    /* The kernel charges inotify instances, queued signals and more to the namespace's owner too. */
    extras->userns_owner = geteuid() == 0 ? owner->workspace.lease.uid : 0;
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "ociVersion", LZ_OCI_VERSION);
    lz_writer_string(writer, "hostname", "sandbox");
    lz_writer_object(writer, "root");
    /* The first mount covers it, so any directory will do that holds the source of no other. */
    lz_writer_string(writer, "path", lz_arena_keep(arena, lz_lease_directory(owner->job->data)));
    lz_writer_object_end(writer);
    write_init(writer, owner, of_device);
    /* In system.slice each sandbox would weigh as much as kubelet. */
    const char *cgroup = lz_arena_printf(arena, systemd ? "lazaret.slice:lazaret:%s" : "lazaret-%s", owner->order->id);
    write_linux(writer, systemd && lz_self_is_rootless() ? NULL : cgroup, &owner->workspace.lease, of_device);
    lz_writer_array(writer, "mounts");
    bool described = write_mounts(&(LzLayoutDraft){arena, writer, extras, "", true}, owner, error);
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
    const char *text = lz_arena_keep(arena, lz_writer_finish(writer));
    return described ? text : NULL;
}

/* Of two values for one name the last wins. */
LzProcess lz_layout_command(LzArena *arena, const LzJob *job, const LzOrder *order, const LzProcess *init) {
    LzProcess process = *init;
    process.args = job->command;
    process.terminal = job->terminal;
    process.env = (LzStrings){0};
    for (size_t i = 0; i < G_N_ELEMENTS(base_env); i++)
        lz_list_append(arena, process.env, base_env[i]);
    if (job->terminal)
        lz_list_append(arena, process.env, "TERM=xterm");
    process.env = lz_strings_assign(arena, lz_strings_join(arena, process.env, order->env), job->policy.env);
    return process;
}
