/* runsc runs rootless in the sandbox, and confines its two processes further by itself. */
#include "base/writer.h"
#include "init/init.h"
#include "linux/attributes.h"
#include "policy/tiers.h"
#include "tier/engine.h"
#include "warden/view.h"

#include <string.h>

#define BUNDLE "/bundle"

/* gVisor has as many CPUs as runsc may run on, and a guest's affinity can name no more. */
static int count_cpus(const LzPolicy *policy) {
    int64_t cpus = (policy->limits.millicpus + 999) / 1000;
    cpu_set_t ours;
    lz_attributes_set_affinity(NULL, NULL);           /* As the sandbox does, whatever the caller was pinned to. */
    if (sched_getaffinity(0, sizeof ours, &ours) < 0) /* There are more than it can hold. */
        return (int) MIN(cpus, CPU_SETSIZE);
    return (int) MIN(cpus, CPU_COUNT(&ours));
}

/* runsc takes a number of CPUs only from a cgroup that it can write to. So these cover its own, which never change
 * either. Its /proc/cpuinfo stays, since that lists only the features that gVisor supports. */
static const LzViewFile cpu_files[] = {LZ_VIEW_STAT, LZ_VIEW_ONLINE};

static const char *source_of(const LzEngine *engine, LzViewFile file) {
    return lz_arena_printf(engine->arena, BUNDLE "%s", strrchr(lz_view_paths[file], '/'));
}

static void write_mount(LzWriter *writer, const char *type, const char *source, const char *destination,
                        const char *option) {
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "destination", destination);
    lz_writer_string(writer, "type", type);
    lz_writer_string(writer, "source", source);
    lz_writer_strings(writer, "options", LZ_STRINGS(option, "nosuid"));
    lz_writer_object_end(writer);
}

/* lazaret-init needs these to set the guest up, and keeps four. A command has only those of root, if it is one
 * of several users. */
static void write_capabilities(const LzEngine *engine, LzWriter *writer) {
    LzStrings names = LZ_STRINGS("CAP_CHOWN", "CAP_KILL", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_ADMIN");
    LzStrings of_root = LZ_STRINGS("CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_NET_BIND_SERVICE");
    if (lz_policy_has_several_users(engine->policy))
        names = lz_strings_join(engine->arena, names, of_root);
    lz_writer_object(writer, "capabilities");
    lz_writer_strings(writer, "bounding", names);
    lz_writer_strings(writer, "effective", names);
    lz_writer_strings(writer, "permitted", names);
    lz_writer_object_end(writer);
}

static void write_process(const LzEngine *engine, LzWriter *writer) {
    lz_writer_object(writer, "process");
    lz_writer_strings(writer, "args", lz_engine_guest_command(engine, count_cpus(engine->policy)));
    lz_writer_string(writer, "cwd", "/");
    lz_writer_raw(writer, "user", "{\"uid\":0,\"gid\":0}");
    write_capabilities(engine, writer);
    lz_writer_bool(writer, "noNewPrivileges", true);
    lz_writer_raw(writer, "rlimits", "[{\"type\":\"RLIMIT_NOFILE\",\"soft\":4096,\"hard\":4096}]");
    lz_writer_object_end(writer);
}

static const char *describe(const LzEngine *engine) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "ociVersion", "1.0.2");
    lz_writer_string(writer, "hostname", "sandbox");
    lz_writer_object(writer, "root");
    lz_writer_string(writer, "path", LZ_GUEST);
    lz_writer_bool(writer, "readonly", !lz_policy_disk(engine->policy));
    lz_writer_object_end(writer);
    write_process(engine, writer);
    lz_writer_array(writer, "mounts");
    write_mount(writer, "bind", LZ_INIT, LZ_INIT, "ro");
    for (size_t i = 0; i < G_N_ELEMENTS(cpu_files); i++)
        write_mount(writer, "bind", source_of(engine, cpu_files[i]), lz_view_paths[cpu_files[i]], "ro");
    if (lz_policy_disk(engine->policy)) /* Or runsc would cover an empty one with a tmpfs of its own. */
        write_mount(writer, "bind", LZ_GUEST "/tmp", "/tmp", "rw");
    LZ_EACH (mount, engine->policy->mounts)
        if (mount->writable)
            write_mount(writer, "bind", lz_arena_printf(engine->arena, LZ_GUEST "%s", mount->target), mount->target,
                        "rw");
    lz_writer_array_end(writer);
    lz_writer_raw(writer, "linux",
                  "{\"namespaces\":[{\"type\":\"pid\"},{\"type\":\"mount\"},{\"type\":\"ipc\"},{\"type\":\"uts\"}]}");
    lz_writer_object_end(writer);
    return lz_arena_keep(engine->arena, lz_writer_finish(writer));
}

static void add_limit_files(LzEngine *engine) {
    LzArena *arena = engine->arena;
    LzView view = {.cpu_count = (unsigned) count_cpus(engine->policy), .memory_limit = engine->policy->limits.memory};
    for (unsigned cpu = 0; cpu < view.cpu_count; cpu++)
        CPU_SET(cpu, &view.cpus);
    const char *texts[LZ_VIEW_FILES] = {
        [LZ_VIEW_MEMINFO] = lz_arena_keep(arena, lz_view_format_meminfo(&view)),
        [LZ_VIEW_STAT] = lz_arena_keep(arena, lz_view_format_stat(&view, g_get_real_time() / G_USEC_PER_SEC)),
        [LZ_VIEW_ONLINE] = lz_arena_keep(arena, lz_view_format_online(&view)),
    };
    lz_list_append(arena, engine->files, ((LzFile){LZ_INIT_MEMINFO, texts[LZ_VIEW_MEMINFO], LZ_FILE_TEXT}));
    lz_list_append(arena, engine->files, ((LzFile){.path = LZ_INIT_WHOLE_PROC}));
    for (size_t i = 0; i < G_N_ELEMENTS(cpu_files); i++) {
        LzFile source = {source_of(engine, cpu_files[i]), texts[cpu_files[i]], LZ_FILE_TEXT};
        LzFile mount_point = {lz_arena_printf(arena, LZ_GUEST "%s", lz_view_paths[cpu_files[i]]), "", LZ_FILE_TEXT};
        lz_list_append(arena, engine->files, source);
        lz_list_append(arena, engine->files, mount_point);
    }
}

/* Its own network stack would need a device and a capability. The "host" here is the sandbox's network, with the proxy.
 */
bool lz_gvisor_plan(LzEngine *engine, GError **error) {
    LzStrings args = LZ_STRINGS(LZ_INIT, LZ_INIT_ENGINE, engine->program, "--rootless", "--panic-log=/dev/stderr",
                                "--root=/tmp/runsc", "--ignore-cgroups", "--overlay2=none", "--directfs=false",
                                lz_policy_may_connect(engine->policy) ? "--network=host" : "--network=none", "run",
                                "--bundle", BUNDLE, "sandbox");
    engine->args = lz_strings_join(engine->arena, engine->args, args);
    lz_list_append(engine->arena, engine->files, ((LzFile){BUNDLE "/config.json", describe(engine), LZ_FILE_TEXT}));
    lz_list_append(engine->arena, engine->files, ((LzFile){LZ_GUEST LZ_INIT, "", LZ_FILE_TEXT}));
    add_limit_files(engine);
    return true;
}
