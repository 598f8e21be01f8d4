/* GET /v1/overview: the node as it is now, with its pods and its command-line sandboxes. */
#include "events/breaker.h"
#include "events/live.h"
#include "events/store.h"
#include "api/admin.h"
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
    const LzBox *box = g_hash_table_lookup(lz_admission_boxes(), id);
    const LzTask *task = box && box->tasks.head ? box->tasks.head->data : NULL;
    uint64_t attempts = 0;
    LzVerdict verdict;
    LzTerms terms;
    if (!lz_store_get(arena, data, id, &verdict, &absence) || !(box ? !box->is_spent : verdict.started_at != NULL))
        return false;
    g_autoptr(LzContainer) container = lz_live_find(data, id, &absence);
    if (!container || !lz_terms_load(arena, container, &terms, &absence) || terms.role == LZ_FOR_PAUSE)
        return false;
    LZ_EACH (tally, verdict.escape_attempts)
        attempts += tally->count;
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", id);
    lz_writer_string(writer, "policy", verdict.policy);
    lz_writer_string(writer, "agent",
                     !box                             ? verdict.agent
                         : task && task->errand.agent ? task->errand.agent
                                                      : box->card.agent);
    lz_writer_string(writer, "namespace", verdict.namespace);
    lz_writer_string(writer, "started_at", verdict.started_at);
    lz_writer_bool(writer, "running", verdict.started_at && !verdict.reason);
    lz_writer_number(writer, "escape_attempts", attempts);
    write_usage(&container->state.cgroup, box ? &box->card.limits : &terms.policy.limits, writer);
    lz_writer_object_end(writer);
    return true;
}

bool lz_route_overview(LzExchange *exchange, GError **error) {
    const LzManagerOptions *settings = exchange->settings;
    g_auto(GStrv) ids = lz_live_list(settings->data);
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    unsigned shown = 0;
    lz_follow_read();
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "user", exchange->caller);
    lz_writer_bool(writer, "ready", lz_node_is_ready(NULL));
    lz_writer_bool(writer, "observer", lz_observer_is_attached());
    lz_desk_write_ids("approvals", writer);
    lz_writer_array(writer, "sandboxes");
    for (char **id = ids; *id && shown < MAX_SHOWN; id++)
        shown += write_sandbox(settings->data, *id, writer);
    lz_writer_array_end(writer);
    lz_breakers_write(lz_breakers_list(exchange->arena, settings->data_fd), "breakers", writer);
    lz_writer_number(writer, "escape_attempts", (uint64_t) lz_metric_total(LZ_ESCAPE_ATTEMPTS));
    lz_writer_number(writer, "limit_violations", (uint64_t) lz_metric_total(LZ_LIMIT_VIOLATIONS));
    lz_counts_write_history("history", writer);
    lz_writer_object_end(writer);
    lz_exchange_end_json(exchange, SOUP_STATUS_OK, lz_writer_finish(writer));
    return true;
}
