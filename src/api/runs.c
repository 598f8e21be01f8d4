/* /v1/runs: one command, in a sandbox of its own. */
#include "api/execution.h"

#include <string.h>

/* The answers that are kept whole, for a caller that asks again. */
enum { MAX_KEPT = 256, MAX_KEPT_BYTES = 16 << 20, LARGEST_KEPT = 4 << 20 };

typedef struct {
    char *key, *id, *digest; /* If the caller chose the id. The last is of the request. */
    LzExecution *execution;  /* Until it is done. */
    GQueue waiters;          /* Of LzHttpRequest. */
    GBytes *answer;
} Run;

static GQueue kept;
static size_t kept_bytes;

static GHashTable *runs_by_key(void) {
    static GHashTable *table;
    if (!table)
        table = g_hash_table_new(g_str_hash, g_str_equal);
    return table;
}

static void free_run(Run *run) {
    if (run->key)
        g_hash_table_remove(runs_by_key(), run->key);
    g_clear_pointer(&run->answer, g_bytes_unref);
    g_free(run->key);
    g_free(run->id);
    g_free(run->digest);
    g_free(run);
}

static void keep(Run *run) {
    g_queue_push_tail(&kept, run);
    kept_bytes += g_bytes_get_size(run->answer);
    while (kept.length > MAX_KEPT || kept_bytes > MAX_KEPT_BYTES) {
        Run *oldest = g_queue_pop_head(&kept);
        kept_bytes -= g_bytes_get_size(oldest->answer);
        free_run(oldest);
    }
}

static void answer(LzHttpRequest *request, const Run *run) {
    lz_http_answer(request, 200, "application/json", g_bytes_ref(run->answer));
}

/* Its command never began, so its id may be used again. */
static void refuse_all(Run *run, const LzExecution *execution) {
    if (run->key)
        lz_ids_drop(run->key);
    while (run->waiters.length)
        lz_answer_refusal(g_queue_pop_head(&run->waiters), execution);
    free_run(run);
}

static void on_done(LzExecution *done) {
    Run *run = done->data;
    g_autoptr(LzExecution) execution = g_steal_pointer(&run->execution);
    if (!execution->verdict.id)
        return refuse_all(run, execution);
    char *text = lz_answer_result(&execution->verdict, run->id, execution);
    run->answer = g_bytes_new_take(text, strlen(text));
    while (run->waiters.length)
        answer(g_queue_pop_head(&run->waiters), run);
    if (run->key && g_bytes_get_size(run->answer) <= LARGEST_KEPT)
        keep(run);
    else
        free_run(run);
}

static bool on_placed(LzExecution *execution, GError **error) {
    const Run *run = execution->data;
    return !run->key || lz_ids_put(run->key, execution->sandbox->id, run->digest, error);
}

static void on_hangup(LzHttpRequest *request) {
    Run *run = request->data;
    g_queue_remove(&run->waiters, request);
    lz_http_refuse(request, LZ_FAULT_REQUEST, "the caller has stopped sending, which counts as hanging up");
    if (!run->waiters.length)
        lz_execution_cancel(run->execution, NULL);
}

static void wait_for(LzHttpRequest *request, Run *run) {
    if (run->answer)
        return answer(request, run);
    request->data = run;
    request->on_hangup = on_hangup;
    g_queue_push_tail(&run->waiters, request);
}

/* What is known of an id that a caller has chosen. At most one of run and sandbox is set. */
typedef struct {
    const char *key, *digest;
    Run *run;
    const char *sandbox;
} Known;

static bool look_up(const LzHttpRequest *request, const char *id, Known *out, GError **error) {
    g_autofree char *both = g_strjoin(" ", request->caller, id, NULL);
    *out = (Known){.key = lz_arena_keep(request->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1))};
    out->run = g_hash_table_lookup(runs_by_key(), out->key);
    if (!out->run)
        return lz_ids_get(request->arena, out->key, &out->sandbox, &out->digest, error);
    out->digest = out->run->digest;
    return true;
}

/* Of a run whose output is no longer kept. sandbox is NULL if the caller did not choose the id. */
static bool answer_from_store(LzHttpRequest *request, const char *id, const char *sandbox, GError **error) {
    LzVerdict verdict;
    bool is_stored = lz_daemon_find_verdict(request->arena, sandbox ? sandbox : id, &verdict);
    if (sandbox && !is_stored)
        return lz_fail(error, -LZ_FAULT_FORGOTTEN, "run '%s' has been made, and its verdict is no longer kept", id);
    if (!sandbox && !(is_stored && lz_http_reaches(request, verdict.agent)))
        return lz_fail(error, -LZ_FAULT_ABSENT, "there is no run '%.200s'", id);
    lz_http_answer_json(request, 200, lz_answer_result(&verdict, id, NULL));
    return true;
}

static bool answer_again(LzHttpRequest *request, const char *id, const Known *known, const char *digest,
                         GError **error) {
    if (g_strcmp0(known->digest, digest) != 0)
        return lz_fail(error, -LZ_FAULT_CONFLICT, "id: '%s' has been used for another request", id);
    if (!known->run)
        return answer_from_store(request, id, known->sandbox, error);
    wait_for(request, known->run);
    return true;
}

static bool post_run(LzHttpRequest *request, GError **error) {
    g_autoptr(LzExecution) execution = lz_execution_new(on_done, NULL);
    g_autofree char *digest = NULL;
    LzRequestOptions options;
    Known known = {0};
    if (!lz_request_read(request, LZ_FOR_RUN, NULL, execution, &options, error))
        return false;
    if (options.id) {
        digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, request->body);
        if (!look_up(request, options.id, &known, error))
            return false;
    }
    if (known.run || known.sandbox)
        return answer_again(request, options.id, &known, digest, error);

    Run *run = g_new(Run, 1);
    *run = (Run){g_strdup(known.key), g_strdup(options.id), g_steal_pointer(&digest), .execution = execution};
    execution->data = run;
    execution->on_placed = on_placed;
    if (run->key)
        g_hash_table_insert(runs_by_key(), run->key, run);
    wait_for(request, run);
    lz_admission_place(g_steal_pointer(&execution));
    return true;
}

static void answer_unfinished(LzHttpRequest *request, const LzExecution *execution) {
    g_autoptr(GError) ignored = NULL;
    LzVerdict verdict = lz_verdict_unknown;
    uint32_t tier = LZ_TIER_PROCESS;
    if (execution->sandbox) {
        verdict.id = execution->sandbox->id;
        tier = execution->sandbox->status.tier;
    } else {
        const LzPolicy *policy = lz_catalog_policy(execution->policy, &ignored);
        tier = policy ? policy->tier : tier;
    }
    lz_verdict_set_policy(&verdict, execution->policy, tier);
    lz_http_answer_json(request, 200, lz_answer_result(&verdict, request->id, NULL));
}

static bool get_run(LzHttpRequest *request, GError **error) {
    Known known;
    if (!look_up(request, request->id, &known, error))
        return false;
    if (!known.run)
        return answer_from_store(request, request->id, known.sandbox, error);
    if (known.run->execution)
        answer_unfinished(request, known.run->execution);
    else
        answer(request, known.run);
    return true;
}

static bool cancel_run(LzHttpRequest *request, GError **error) {
    Known known;
    if (!look_up(request, request->id, &known, error))
        return false;
    if (!known.run)
        return answer_from_store(request, request->id, known.sandbox, error);
    wait_for(request, known.run);
    if (known.run->execution)
        lz_execution_cancel(known.run->execution, NULL);
    return true;
}

const LzRoute lz_run_routes[] = {
    {"POST", "/v1/runs", LZ_CALLER, post_run, LZ_BODY_WHOLE},
    {"GET", "/v1/runs/*", LZ_CALLER, get_run, LZ_BODY_WHOLE},
    {"DELETE", "/v1/runs/*", LZ_CALLER, cancel_run, LZ_BODY_WHOLE},
    {0},
};
