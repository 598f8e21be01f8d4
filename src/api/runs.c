/* /v1/runs: one command, in a sandbox of its own. */
#include "api/execution.h"

#include <string.h>

/* The results that are kept whole, for a caller that asks again. */
enum { MAX_KEPT = 256, MAX_KEPT_BYTES = 16 << 20, LARGEST_KEPT = 4 << 20 };

typedef struct {
    char *key, *id, *digest; /* If the caller chose the id. The last is of the request. */
    LzNewSandbox order;      /* It has the execution, until that is done. */
    LzSandboxUse use;
    GQueue waiters; /* Of LzHttpRequest. */
    LzResult *result;
} Run;

static GQueue kept;
static size_t kept_bytes;

static GHashTable *runs_by_key(void) {
    static GHashTable *table;
    if (!table)
        table = g_hash_table_new(g_str_hash, g_str_equal);
    return table;
}

static const char *key_of(const LzHttpRequest *request, const char *id) {
    return lz_arena_printf(request->arena, "%s %s", request->caller, id);
}

static void free_run(Run *run) {
    if (run->key)
        g_hash_table_remove(runs_by_key(), run->key);
    g_clear_pointer(&run->result, lz_result_release);
    g_free(run->key);
    g_free(run->id);
    g_free(run->digest);
    g_free(run);
}

static void keep(Run *run) {
    g_queue_push_tail(&kept, run);
    kept_bytes += lz_result_size(run->result);
    while (kept.length > MAX_KEPT || kept_bytes > MAX_KEPT_BYTES) {
        Run *oldest = g_queue_pop_head(&kept);
        kept_bytes -= lz_result_size(oldest->result);
        free_run(oldest);
    }
}

static void on_done(LzExecution *done) {
    Run *run = done->data;
    g_autoptr(LzExecution) execution = g_steal_pointer(&run->order.execution);
    bool has_verdict = execution->verdict.id;
    if (has_verdict && !run->order.was_made_before && !run->use.has_dropped_output)
        run->result = lz_result_new(execution, run->id, run->waiters.length ? &run->use.holding : &(LzHolding){0});
    lz_use_close(&run->use, has_verdict ? LZ_DONE : LZ_CANCEL); /* If it never began, its id may be used again. */
    for (LzHttpRequest *request = NULL; (request = g_queue_pop_head(&run->waiters));)
        if (run->result)
            lz_result_send(run->result, request);
        else if (has_verdict)
            lz_answer_without_output(request, &execution->verdict, run->id);
        else
            lz_answer_refusal(request, execution);
    if (run->key && run->result && lz_result_size(run->result) <= LARGEST_KEPT)
        keep(run);
    else
        free_run(run);
}

static void on_hangup(LzHttpRequest *request) {
    Run *run = request->data;
    g_queue_remove(&run->waiters, request);
    lz_http_refuse(request, LZ_FAULT_REQUEST, "the caller has stopped sending, which counts as hanging up");
    if (!run->waiters.length)
        lz_use_abandon(&run->use, run->order.execution);
}

static void wait_for(LzHttpRequest *request, Run *run) {
    if (run->result)
        return lz_result_send(run->result, request);
    request->data = run;
    request->on_hangup = on_hangup;
    g_queue_push_tail(&run->waiters, request);
}

static bool post_again(LzHttpRequest *request, Run *run, const char *digest, GError **error) {
    if (!g_str_equal(run->digest, digest))
        return lz_fail(error, -LZ_FAULT_CONFLICT, "id: '%s' has been used for another request", run->id);
    wait_for(request, run);
    return true;
}

static bool post_run(LzHttpRequest *request, GError **error) {
    g_autoptr(LzExecution) execution = lz_execution_new(on_done, NULL);
    LzRequestOptions options;
    if (!lz_request_read(request, LZ_FOR_RUN, NULL, execution, &options, error))
        return false;
    g_autofree char *digest = options.id ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, request->body) : NULL;
    const char *key = options.id ? key_of(request, options.id) : NULL;
    Run *run = key ? g_hash_table_lookup(runs_by_key(), key) : NULL;
    if (run)
        return post_again(request, run, digest, error);

    run = g_new(Run, 1);
    *run = (Run){g_strdup(key), g_strdup(options.id), .digest = g_steal_pointer(&digest)};
    run->order = (LzNewSandbox){&run->use, execution, run->id, .digest = run->digest};
    if (!lz_new_sandbox_ask(&run->order, request, error)) {
        free_run(run);
        return false;
    }
    g_steal_pointer(&execution)->data = run;
    if (run->key)
        g_hash_table_insert(runs_by_key(), run->key, run);
    wait_for(request, run);
    return true;
}

static void on_stored(LzRelay *relay, const LzFrame *frame) {
    g_autoptr(GError) error = NULL;
    LzHttpRequest *request = relay->request;
    LzVerdict verdict;
    if (lz_verdict_parse(request->arena, frame->message.done.verdict, &verdict, &error))
        lz_answer_without_output(request, &verdict, request->id);
    else
        lz_http_fail(request, error);
}

/* Of a run whose output is no longer kept. */
static bool answer_from_store(LzHttpRequest *request, GError **error) {
    return lz_relay_open(request, (LzAsk){LZ_ASK_RUN, .id = request->id}, on_stored, error);
}

static void answer_unfinished(LzHttpRequest *request, const Run *run) {
    LzVerdict verdict = lz_verdict_unknown;
    verdict.id = run->use.sandbox ? run->use.sandbox->id : NULL;
    lz_verdict_set_policy(&verdict, run->order.execution->policy, run->order.tier);
    lz_answer_without_output(request, &verdict, request->id);
}

static bool get_run(LzHttpRequest *request, GError **error) {
    Run *run = g_hash_table_lookup(runs_by_key(), key_of(request, request->id));
    if (!run)
        return answer_from_store(request, error);
    if (run->result)
        lz_result_send(run->result, request);
    else
        answer_unfinished(request, run);
    return true;
}

static bool cancel_run(LzHttpRequest *request, GError **error) {
    Run *run = g_hash_table_lookup(runs_by_key(), key_of(request, request->id));
    if (!run)
        return answer_from_store(request, error);
    wait_for(request, run);
    if (run->order.execution)
        lz_execution_cancel(run->order.execution, NULL);
    return true;
}

const LzRoute lz_run_routes[] = {
    {"POST", "/v1/runs", LZ_CALLER, post_run, LZ_BODY_WHOLE, LZ_USE_NONE},
    {"GET", "/v1/runs/*", LZ_CALLER, get_run, LZ_BODY_WHOLE, LZ_USE_NONE},
    {"DELETE", "/v1/runs/*", LZ_CALLER, cancel_run, LZ_BODY_WHOLE, LZ_USE_NONE},
    {0},
};
