/* Sandboxes that are made ahead. One that leaves its pool never comes back. */
#include "base/log.h"
#include "daemon/manager.h"
#include "policy/tiers.h"

#define LONGEST_PAUSE G_TIME_SPAN_MINUTE

/* What an idle one takes outside its cgroup: its owner, its warden and the kernel's share. */
enum { OVERHEAD = 2 << 20, OUTSIDERS = 2 };

static guint refill_source;
static int64_t making, held_memory, held_pids;

static void count(const LzBox *box, int sign) {
    making += box->is_ready ? 0 : sign;
    held_memory += sign * (box->card.memory + OVERHEAD);
    held_pids += sign * (box->card.pids + OUTSIDERS);
}

static void leave(LzStock *stock, LzBox *box) {
    count(box, -1);
    g_queue_remove(&stock->warm, box);
}

static void on_change(LzBox *box, bool is_gone) {
    LzStock *stock = box->stock;
    lz_pool_refill_soon();
    if (!is_gone) {
        count(&(LzBox){0}, -1); /* As it was counted while it was being made. */
        count(box, 1);
        return;
    }
    leave(stock, box);
    stock->pause = CLAMP(2 * stock->pause, G_TIME_SPAN_SECOND / 4, LONGEST_PAUSE);
    stock->not_before = g_get_monotonic_time() + stock->pause;
    lz_log_warning("pool '%s': %s", stock->policy.name,
                   box->failure ? box->failure : "a sandbox ended while it waited");
}

/* Only with a CPU to spare: a warm sandbox costs more than a cold one, and runs that wait come first. */
static bool add_one(LzStock *stock) {
    g_autoptr(GError) failure = NULL;
    if (stock->warm.length >= stock->policy.pool.size || g_get_monotonic_time() < stock->not_before
        || making + lz_admission_count_cold() >= g_get_num_processors() || lz_admission_is_closed()
        || !lz_admission_has_room(held_memory + OVERHEAD, held_pids + OUTSIDERS))
        return false;
    LzBox *box = lz_box_make(&stock->policy, true, &failure);
    if (!box) {
        lz_log_warning("pool '%s': %s", stock->policy.name, failure->message);
        stock->not_before = g_get_monotonic_time() + LONGEST_PAUSE / 10;
        return false;
    }
    box->on_change = on_change;
    box->stock = stock;
    count(box, 1);
    g_queue_push_tail(&stock->warm, box);
    return true;
}

static int by_depth(const void *a, const void *b) {
    return (int) ((const LzStock *) a)->warm.length - (int) ((const LzStock *) b)->warm.length;
}

static void refill(void *data) {
    g_autoptr(GList) stocks = g_list_sort(lz_catalog_list(), by_depth);
    refill_source = 0;
    for (const GList *each = stocks; each; each = each->next)
        while (add_one(each->data))
            continue;
}

void lz_pool_refill_soon(void) {
    refill_source = refill_source ? refill_source : g_idle_add_once(refill, NULL);
}

/* The size of a workspace is fixed when it is made. A tighter limit must leave room to work beside what is there. */
static bool fits(const LzPolicy *policy, const LzBox *box, const LzErrand *errand, const LzLimits *limits) {
    const LzLimits *made = &policy->limits;
    bool is_fixed = lz_tier_has_guest(policy->tier); /* A guest has its limits from its start. */
    return box->is_ready && limits->workspace == made->workspace
        && (limits->memory == made->memory || (!is_fixed && limits->memory >= box->card.memory * 3 / 2))
        && (limits->pids == made->pids || (!is_fixed && limits->pids >= box->card.pids))
        && (!policy->pool.command.count || (!errand->env.count && lz_pool_serves(&policy->pool, errand->command)));
}

LzBox *lz_pool_take(LzStock *stock, const LzErrand *errand, const LzLimits *limits) {
    for (const GList *each = stock->warm.head; each; each = each->next) {
        LzBox *box = each->data;
        if (fits(&stock->policy, box, errand, limits)) {
            leave(stock, box);
            stock->pause = 0;
            return box;
        }
    }
    return NULL;
}

void lz_pool_drop(LzStock *stock) {
    for (LzBox *box = NULL; (box = g_queue_peek_head(&stock->warm));) {
        leave(stock, box);
        lz_admission_see_off(box);
    }
}
