/* /v1/runs: one command, in a sandbox of its own. */
#include "events/store.h"
#include "api/http.h"

#include <string.h>

/* The answers that are kept whole, for a caller that asks again. */
enum { MAX_KEPT = 256, MAX_KEPT_BYTES = 16 << 20 };

typedef struct {
    char *key, *id, *digest; /* If the caller chose the id. The last is of the request. */
    LzTask *task;            /* Until it is done. */
    GQueue waiters;          /* Of LzExchange. */
    GBytes *answer;
} Run;

static GHashTable *runs; /* By key. */
static GQueue kept;
static size_t kept_bytes;

static void free_run(Run *run) {
    if (run->key)
        g_hash_table_remove(runs, run->key);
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

static void answer(LzExchange *exchange, const Run *run) {
    lz_exchange_end(exchange, SOUP_STATUS_OK, "application/json", g_bytes_ref(run->answer));
}

static void on_done(LzTask *done) {
    Run *run = done->data;
    g_autoptr(LzTask) task = g_steal_pointer(&run->task);
    char *text = task->verdict.id ? lz_answer_result(&task->verdict, run->id, task) : NULL;
    run->answer = text ? g_bytes_new_take(text, strlen(text)) : NULL;
    if (!text && run->key) /* Its command never began. */
        lz_ids_drop(run->key);
    for (LzExchange *waiter = NULL; (waiter = g_queue_pop_head(&run->waiters));)
        text ? answer(waiter, run) : lz_exchange_refuse_task(waiter, task);
    text && run->key &&g_bytes_get_size(run->answer) <= MAX_KEPT_BYTES / 4 ? keep(run) : free_run(run);
}

static bool on_place(LzTask *task, GError **error) {
    const Run *run = task->data;
    return !run->key || lz_ids_put(run->key, task->box->card.id, run->digest, error);
}

static void on_hangup(LzExchange *exchange) {
    Run *run = exchange->data;
    g_queue_remove(&run->waiters, exchange);
    lz_exchange_refuse(exchange, LZ_FAULT_REQUEST, "the caller has stopped sending, which counts as hanging up");
    if (!run->waiters.length)
        lz_admission_cancel(run->task);
}

static void wait_for(LzExchange *exchange, Run *run) {
    if (run->answer)
        return answer(exchange, run);
    exchange->data = run;
    exchange->on_hangup = on_hangup;
    g_queue_push_tail(&run->waiters, exchange);
}

static const char *key_of(const LzExchange *exchange, const char *id) {
    g_autofree char *both = g_strjoin(" ", exchange->caller, id, NULL);
    runs = runs ? runs : g_hash_table_new(g_str_hash, g_str_equal);
    return lz_arena_keep(exchange->arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1));
}

/* Of a run whose output is no longer kept. sandbox is NULL if the caller did not choose the id. */
static bool answer_from_store(LzExchange *exchange, const char *id, const char *sandbox, GError **error) {
    g_autoptr(GError) absence = NULL;
    LzVerdict verdict;
    const char *wanted = sandbox ? sandbox : id;
    if (!lz_policy_is_name(wanted)
        || !lz_store_get(exchange->arena, exchange->settings->data, wanted, &verdict, &absence)
        || !(sandbox || lz_exchange_reaches(exchange, verdict.agent)))
        return sandbox
            ? lz_fail(error, -LZ_FAULT_FORGOTTEN, "run '%s' has been made, and its verdict is no longer kept", id)
            : lz_fail(error, -LZ_FAULT_ABSENT, "there is no run '%.200s'", id);
    lz_exchange_end_json(exchange, SOUP_STATUS_OK, lz_answer_result(&verdict, id, NULL));
    return true;
}

bool lz_route_run(LzExchange *exchange, GError **error) {
    g_autoptr(LzTask) task = lz_task_new(on_done, NULL);
    LzWishes wishes;
    if (!lz_request_read(exchange, LZ_FOR_RUN, task, &wishes, error))
        return false;
    const char *key = wishes.id ? key_of(exchange, wishes.id) : NULL, *sandbox = NULL, *before = NULL;
    g_autofree char *digest = key ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, exchange->body) : NULL;
    Run *run = key ? g_hash_table_lookup(runs, key) : NULL;
    if (key && !run && !lz_ids_get(exchange->arena, key, &sandbox, &before, error))
        return false;
    if ((run || sandbox) && g_strcmp0(run ? run->digest : before, digest) != 0)
        return lz_fail(error, -LZ_FAULT_CONFLICT, "id: '%s' has been used for another request", wishes.id);
    if (sandbox)
        return answer_from_store(exchange, wishes.id, sandbox, error);
    if (run)
        return wait_for(exchange, run), true;
    task->on_place = on_place;
    task->data = run =
        g_memdup2(&(Run){g_strdup(key), g_strdup(wishes.id), g_steal_pointer(&digest), .task = task}, sizeof(Run));
    if (key)
        g_hash_table_insert(runs, run->key, run);
    wait_for(exchange, run);
    lz_admission_place(g_steal_pointer(&task));
    return true;
}

static bool look_up(LzExchange *exchange, bool cancels, GError **error) {
    const char *key = key_of(exchange, exchange->id), *sandbox = NULL, *digest = NULL;
    Run *run = g_hash_table_lookup(runs, key);
    if (!run)
        return lz_ids_get(exchange->arena, key, &sandbox, &digest, error)
            && answer_from_store(exchange, exchange->id, sandbox, error);
    LzTask *task = run->task;
    if (task && !cancels) {
        g_autoptr(GError) ignored = NULL;
        LzVerdict unfinished = lz_verdict_unknown;
        unfinished.id = task->box ? task->box->card.id : NULL;
        const LzStock *stock = task->box ? NULL : lz_catalog_find(task->policy, &ignored);
        lz_verdict_set_policy(&unfinished, task->policy,
                              stock           ? stock->policy.tier
                                  : task->box ? task->box->card.tier
                                              : 0);
        lz_exchange_end_json(exchange, SOUP_STATUS_OK, lz_answer_result(&unfinished, exchange->id, NULL));
        return true;
    }
    wait_for(exchange, run);
    if (task)
        lz_admission_cancel(task);
    return true;
}

bool lz_route_get_run(LzExchange *exchange, GError **error) {
    return look_up(exchange, false, error);
}

bool lz_route_cancel_run(LzExchange *exchange, GError **error) {
    return look_up(exchange, true, error);
}
