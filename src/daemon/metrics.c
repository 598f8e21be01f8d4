/* Series, and Prometheus's text format. */
#include "daemon/metrics.h"

#include <string.h>

/* Namespaces come and go, and their series stay. */
enum { MAX_SERIES = 10000 };
#define OTHER "other"

static const struct {
    const char *name, *type, *help;
} families[LZ_METRICS] = {
    [LZ_ESCAPE_ATTEMPTS] = {"sandbox_escape_attempts_total", "counter", "Attempts to escape."},
    [LZ_LIMIT_VIOLATIONS] = {"resource_limit_violations_total", "counter", "Runs that hit a limit."},
    [LZ_EGRESS_DENIALS] = {"sandbox_egress_denials_total", "counter", "Connections that were refused or cut."},
    [LZ_RUNS] = {"sandbox_runs_total", "counter", "Runs, commands and containers that have ended."},
    [LZ_DECISIONS] = {"sandbox_approvals_total", "counter", "Questions to an approver that have been settled."},
    [LZ_START_DURATION] = {"sandbox_start_duration_seconds", "histogram", "From being asked for to being started."},
    [LZ_POOL_HITS] = {"sandbox_pool_hits_total", "counter", "Sandboxes that were taken from a pool."},
    [LZ_POOL_MISSES] = {"sandbox_pool_misses_total", "counter", "Those that started cold though there is a pool."},
    [LZ_BREAKER_REFUSALS] = {"sandbox_breaker_refusals_total", "counter", "Requests refused for an open breaker."},
    [LZ_OBSERVER_DROPS] = {"sandbox_observer_dropped_events_total", "counter", "Events that the observer lost."},
    [LZ_POOL_DEPTH] = {"sandbox_pool_depth", "gauge", "Sandboxes that are ready in a pool."},
    [LZ_POOL_SIZE] = {"sandbox_pool_size", "gauge", "How many its policy asks for."},
    [LZ_BREAKERS] = {"sandbox_breakers", "gauge", "Circuit breakers that are open or have counted something."},
    [LZ_PENDING] = {"sandbox_approvals_pending", "gauge", "Questions that wait for an approver."},
    [LZ_QUEUE_LENGTH] = {"sandbox_queue_length", "gauge", "Runs that wait for room."},
    [LZ_NODE_READY] = {"sandbox_node_ready", "gauge", "Whether /readyz succeeds."},
    [LZ_OBSERVER_ATTACHED] = {"sandbox_observer_attached", "gauge", "Whether the manager's eBPF observer runs."},
};

static const char *const bounds[] = {"0.001", "0.0025", "0.005", "0.01", "0.025", "0.05", "0.1",
                                     "0.25",  "0.5",    "1",     "2.5",  "10",    "30",   "+Inf"};

typedef struct {
    double value;
    char name[]; /* With its labels. */
} Series;

/* In the order of their making, which a histogram's buckets need. */
static GQueue ordered[LZ_METRICS];
static GHashTable *by_name;

static Series *find_series(LzMetric metric, const char *name, bool makes) {
    by_name = by_name ? by_name : g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Series *series = g_hash_table_lookup(by_name, name);
    if (series || !makes)
        return series;
    series = g_malloc0(sizeof *series + strlen(name) + 1);
    memcpy(series->name, name, strlen(name));
    g_hash_table_insert(by_name, series->name, series);
    g_queue_push_tail(&ordered[metric], series);
    return series;
}

/* No value needs escaping: one that is not a plain name is replaced. So is each of the open-ended ones, if told. */
static char *name_series(LzMetric metric, const char *suffix, const LzPair *labels, const char *bound, bool merges) {
    GString *name = g_string_new(families[metric].name);
    int separator = '{';
    g_string_append(name, suffix);
    for (const LzPair *label = labels; label->key; label++) {
        bool is_plain = !label->value[strspn(label->value, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:")];
        bool is_merged = merges && g_strv_contains((const char *[]){"policy", "namespace", "agent", NULL}, label->key);
        if (*label->value)
            g_string_append_printf(name, "%c%s=\"%.100s\"", separator, label->key,
                                   is_plain && !is_merged ? label->value : OTHER);
        separator = *label->value ? ',' : separator;
    }
    if (bound)
        g_string_append_printf(name, "%cle=\"%s\"", separator, bound);
    return g_string_free(g_string_append(name, bound || separator == ',' ? "}" : ""), false);
}

static bool is_one_too_many(LzMetric metric, const char *suffix, const LzPair *labels) {
    g_autofree char *name =
        ordered[metric].length < MAX_SERIES ? NULL : name_series(metric, suffix, labels, NULL, false);
    return name && !find_series(metric, name, false);
}

static void add(LzMetric metric, char *name, double amount) {
    find_series(metric, name, true)->value += amount;
    g_free(name);
}

void lz_metric_add(LzMetric metric, const LzPair *labels, double amount) {
    add(metric, name_series(metric, "", labels, NULL, is_one_too_many(metric, "", labels)), amount);
}

void lz_metric_observe(LzMetric metric, const LzPair *labels, double seconds) {
    bool merges = is_one_too_many(metric, "_count", labels);
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++)
        add(metric, name_series(metric, "_bucket", labels, bounds[i], merges),
            seconds <= g_ascii_strtod(bounds[i], NULL));
    add(metric, name_series(metric, "_sum", labels, NULL, merges), seconds);
    add(metric, name_series(metric, "_count", labels, NULL, merges), 1);
}

double lz_metric_total(LzMetric metric) {
    double total = 0;
    for (const GList *each = ordered[metric].head; each; each = each->next)
        total += ((Series *) each->data)->value;
    return total;
}

void lz_metrics_forget_gauges(void) {
    for (LzMetric metric = LZ_POOL_DEPTH; metric < LZ_METRICS; metric++)
        for (Series *series = NULL; (series = g_queue_pop_head(&ordered[metric]));)
            g_hash_table_remove(by_name, series->name);
}

char *lz_metrics_format(void) {
    GString *text = g_string_new(NULL);
    for (LzMetric metric = 0; metric < LZ_METRICS; metric++) {
        const char *name = families[metric].name;
        g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, families[metric].help, name,
                               families[metric].type);
        for (const GList *each = ordered[metric].head; each; each = each->next)
            g_string_append_printf(text, "%s %.15g\n", ((Series *) each->data)->name, ((Series *) each->data)->value);
    }
    return g_string_free(text, false);
}

void lz_metrics_write_stored(const char *key, LzWriter *writer) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    lz_writer_object(writer, key);
    for (LzMetric metric = 0; metric <= LZ_START_DURATION; metric++)
        for (const GList *each = ordered[metric].head; each; each = each->next)
            lz_writer_raw(writer, ((Series *) each->data)->name,
                          g_ascii_dtostr(digits, sizeof digits, ((Series *) each->data)->value));
    lz_writer_object_end(writer);
}

void lz_metrics_restore(const LzJson *stored) {
    LZ_EACH_CHILD (series, stored)
        for (LzMetric metric = 0; metric <= LZ_START_DURATION; metric++)
            if (series->key && g_str_has_prefix(series->key, families[metric].name))
                add(metric, g_strdup(series->key), g_ascii_strtod(series->text, NULL));
}
