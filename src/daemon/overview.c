/* The node's sandboxes as they are now, with its pods and those of the command line. */
#include "daemon/internal.h"
#include "daemon/oversight.h"
#include "events/live.h"
#include "events/store.h"
#include "sandbox/terms.h"
#include "warden/warden.h"

enum { MAX_SHOWN = 500 };

static void write_usage(const LzCgroup *cgroup, const LzLimits *limits, LzWriter *writer) {
    LzUsage usage = lz_cgroup_usage(cgroup);
    lz_writer_known(writer, "memory_bytes", lz_cgroup_memory_in_use(cgroup));
    lz_writer_known(writer, "memory_limit", usage.memory_limit);
    lz_writer_known(writer, "pids", lz_cgroup_pids_in_use(cgroup));
    lz_writer_known(writer, "pids_limit", usage.pids_limit);
    lz_writer_known(writer, "cpu_ms", usage.cpu_us < 0 ? -1 : usage.cpu_us / 1000);
    lz_writer_known(writer, "millicpus", limits->millicpus);
    lz_writer_known(writer, "timeout_ms", limits->timeout / 1000);
}

/* Returns whether it was one to show, which one that waits in a pool is not. */
static bool write_sandbox(const char *data, const char *id, LzWriter *writer) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autoptr(GError) absence = NULL;
    const LzRegistered *entry = lz_registry_find(id);
    const LzHandle *ours = entry ? entry->handle : NULL;
    uint64_t attempts = 0;
    LzVerdict verdict;
    LzTerms terms;
    if (!lz_store_get(arena, data, id, &verdict, &absence)
        || (ours && (ours->state >= LZ_HANDLE_ENDING || !ours->status.agent)) || (!ours && !verdict.started_at))
        return false;
    g_autoptr(LzContainer) container = lz_live_find(data, id, &absence);
    if (!container || !lz_terms_load(arena, container, &terms, &absence) || terms.role == LZ_FOR_PAUSE)
        return false;
    LZ_EACH (tally, verdict.escape_attempts)
        attempts += tally->count;
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", id);
    lz_writer_string(writer, "policy", verdict.policy);
    lz_writer_string(writer, "agent", ours ? ours->status.agent : verdict.agent);
    lz_writer_string(writer, "namespace", verdict.namespace);
    lz_writer_string(writer, "started_at", verdict.started_at);
    lz_writer_bool(writer, "running", (verdict.started_at && !verdict.reason) || (entry && lz_uses_are_busy(entry)));
    lz_writer_number(writer, "escape_attempts", attempts);
    write_usage(&container->state.cgroup, ours ? &ours->status.limits : &terms.policy.limits, writer);
    lz_writer_object_end(writer);
    return true;
}

void lz_overview_write_sandboxes(const char *data, const char *key, LzWriter *writer) {
    g_auto(GStrv) ids = lz_live_list(data);
    unsigned shown = 0;
    lz_writer_array(writer, key);
    for (char **id = ids; *id && shown < MAX_SHOWN; id++)
        shown += write_sandbox(data, *id, writer);
    lz_writer_array_end(writer);
}
