/* The daemon's life. */
#include "daemon/internal.h"
#include "events/store.h"

enum { ADOPTION_MS = 5000 };

/* For one sandbox. Each may have the manager hold some of its input and output. */
enum { MAX_REQUESTS = 256 };

static const char *data;
static bool is_closed;

static void give_up(void *timer) {
    *(guint *) timer = 0;
}

/* Until a sandbox has spoken, its share of the budget is not known. */
static void await_adopted(void) {
    guint timer = g_timeout_add_once(ADOPTION_MS, give_up, &timer);
    while (timer && lz_registry_count_starting())
        g_main_context_iteration(NULL, true);
    g_clear_handle_id(&timer, g_source_remove);
}

bool lz_daemon_open(const LzDaemonOptions *options, GError **error) {
    data = options->data;
    lz_launch_open(options->root, options->data, options->url);
    lz_node_open(options->data_fd);
    lz_admission_open((unsigned) options->queue);
    if (!lz_budget_open(options, error) || !lz_catalog_open(options->policies, error))
        return false;
    lz_launch_sweep();
    lz_registry_adopt_all(options->root, options->data);
    await_adopted();
    return true;
}

void lz_daemon_tick(void) {
    lz_catalog_refresh();
    lz_admission_tick();
    lz_pools_refill_soon();
}

void lz_daemon_close(void) {
    g_autoptr(GList) entries = lz_catalog_list();
    is_closed = true;
    lz_admission_tick();
    for (const GList *each = entries; each; each = each->next)
        lz_pool_drop(each->data);
}

bool lz_daemon_is_closed(void) {
    return is_closed;
}

static bool is_at_work(const LzHandle *sandbox) {
    return !lz_handle_is_lasting(sandbox) || lz_handle_is_busy(sandbox);
}

bool lz_daemon_has_work(void) {
    return lz_registry_count(is_at_work);
}

/* An upgraded exec and a transfer are channels of no execution. */
void lz_daemon_cancel_all(void) {
    g_autoptr(GList) sandboxes = lz_registry_list();
    lz_executions_cancel_all("the manager was stopped before the command had ended; it may have done part of its work");
    for (const GList *each = sandboxes; each; each = each->next)
        lz_channels_cancel_work(each->data);
}

bool lz_daemon_takes_request(const LzHandle *sandbox, GError **error) {
    if (is_closed)
        return lz_fail(error, -LZ_FAULT_CLOSING, LZ_STOPPING);
    return g_hash_table_size(sandbox->channels) < MAX_REQUESTS
        || lz_fail(error, -LZ_FAULT_BUSY, "%d requests are already under way in this sandbox", MAX_REQUESTS);
}

bool lz_daemon_find_verdict(LzArena *arena, const char *id, LzVerdict *out) {
    g_autoptr(GError) absence = NULL;
    return lz_policy_is_name(id) && lz_store_get(arena, data, id, out, &absence);
}
