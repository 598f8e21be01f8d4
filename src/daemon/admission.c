/* Gives each execution a sandbox, in the order in which they came, once the budget has room for it. */
#include "daemon/internal.h"
#include "daemon/metrics.h"
#include "policy/limits.h"

#define LONGEST_WAIT (30 * G_TIME_SPAN_SECOND)

static GQueue waiting;
static unsigned queue_size;

/* What an execution would get, as things are now. The policy may change while it waits. */
typedef struct {
    LzCatalogEntry *entry;
    LzLimits limits;
    LzShare share;
} Offer;

void lz_admission_open(unsigned size) {
    queue_size = size;
}

static bool make_offer(LzExecution *execution, Offer *out, GError **error) {
    if (lz_daemon_is_closed())
        return lz_fail(error, -LZ_FAULT_CLOSING, LZ_STOPPING);
    if (!lz_daemon_admits(execution->claim.agent, &execution->retry_after, error)
        || !(out->entry = lz_catalog_find(execution->policy, error)))
        return false;
    out->limits = out->entry->policy.limits;
    if (!lz_limits_tighten(&out->limits, &execution->claim.limits, error)) {
        (*error)->code = -LZ_FAULT_FORBIDDEN;
        return lz_wrap(error, "policy '%s'", execution->policy);
    }
    out->share = lz_budget_share_of(out->entry->policy.tier, &out->limits);
    return lz_budget_check(out->share, error);
}

static void note_success(LzHandle *sandbox, void *unused) {
    if (sandbox->state == LZ_HANDLE_READY)
        lz_node_note_setup(NULL);
}

static void note_failure(LzHandle *sandbox, void *unused) {
    if (sandbox->failure) {
        lz_node_note_setup(sandbox->failure);
        lz_handle_unwatch(sandbox, note_failure, NULL);
    }
}

/* With limits that its caller chose, a sandbox that cannot be made says nothing about the node. */
static bool tests_node(const LzLimits *limits, const LzLimits *own) {
    return limits->memory == own->memory && limits->pids == own->pids && limits->millicpus == own->millicpus
        && limits->workspace == own->workspace;
}

static LzHandle *launch(const Offer *offer, GError **error) {
    LzPolicy policy = offer->entry->policy;
    policy.limits = offer->limits;
    /* Only the claim lowers these two, so that they can be extended up to the policy's. */
    policy.limits.idle = offer->entry->policy.limits.idle;
    policy.limits.lifetime = offer->entry->policy.limits.lifetime;
    LzHandle *sandbox = lz_launch_sandbox(&policy, false, error);
    if (!sandbox) {
        lz_node_note_setup((*error)->message);
        return NULL;
    }
    lz_handle_watch(sandbox, note_success, NULL);
    if (tests_node(&offer->limits, &offer->entry->policy.limits))
        lz_handle_watch(sandbox, note_failure, NULL);
    return sandbox;
}

static LzHandle *find_sandbox(const LzExecution *execution, const Offer *offer, GError **error) {
    const LzPolicy *policy = &offer->entry->policy;
    LzHandle *sandbox = lz_pool_take(offer->entry, execution);
    if (policy->pool.size)
        lz_metric_add(sandbox ? LZ_POOL_HITS : LZ_POOL_MISSES, LZ_LABELS({"policy", policy->name}), 1);
    if (!sandbox)
        return launch(offer, error);
    lz_node_note_setup(NULL);
    return sandbox;
}

static bool start(LzExecution *execution, const Offer *offer, GError **error) {
    execution->claim.limits = offer->limits;
    LzHandle *sandbox = find_sandbox(execution, offer, error);
    if (!sandbox)
        return false;
    lz_registry_add(sandbox);
    lz_budget_book(sandbox, offer->share);
    lz_execution_claim(execution, sandbox);
    return true;
}

/* False if it has to wait. It is taken out of the queue otherwise. */
static bool try_to_start(LzExecution *execution, bool has_turn) {
    g_autoptr(GError) error = NULL;
    Offer offer = {0};
    bool has_offer = make_offer(execution, &offer, &error);
    if (has_offer && !(has_turn && lz_budget_has_room(offer.share)))
        return false;
    lz_admission_forget(execution);
    if (!has_offer || !start(execution, &offer, &error))
        lz_execution_refuse(execution, lz_fault_of(error), error->message);
    return true;
}

void lz_admission_place(LzExecution *execution) {
    execution->start.asked_at = g_get_monotonic_time();
    if (try_to_start(execution, !waiting.length))
        return;
    if (waiting.length < queue_size)
        g_queue_push_tail(&waiting, execution);
    else
        lz_execution_refuse(execution, LZ_FAULT_BUSY,
                            "the machine has no room for another sandbox, and its queue is full");
}

void lz_admission_tick(void) {
    for (LzExecution *first = NULL; (first = g_queue_peek_head(&waiting));) {
        if (try_to_start(first, true))
            continue;
        if (g_get_monotonic_time() < first->start.asked_at + LONGEST_WAIT)
            return;
        lz_execution_refuse(first, LZ_FAULT_BUSY, "the machine has had no room for another sandbox for 30 s");
    }
}

void lz_admission_forget(LzExecution *execution) {
    g_queue_remove(&waiting, execution);
}

unsigned lz_admission_count_waiting(void) {
    return waiting.length;
}
