/* From events and the manager's state to metrics. A label is one of our own words, or a name that the node's operator
 * or the cluster gave: never a host, a path or a call that a workload chose, nor the name that a caller gives itself.
 */
#include "daemon/internal.h"
#include "daemon/metrics.h"
#include "daemon/oversight.h"
#include "events/breaker.h"

#include <string.h>

enum { MINUTES = 60 };

static struct {
    int64_t minute;
    uint64_t counts[LZ_LIMIT_VIOLATIONS + 1];
} history[MINUTES];

#define LABEL(json, key)                                                                                               \
    { key, lz_json_text(json, key) }
#define WHOSE(event) LABEL(event, "policy"), LABEL(event, "namespace")

static double number_of(const LzJson *event, const char *key) {
    return g_ascii_strtod(lz_json_text(event, key), NULL);
}

static void count_headline(LzMetric metric, const char *label, const LzJson *event) {
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(lz_json_text(event, "time"), NULL);
    int64_t minute = time ? MAX(g_date_time_to_unix(time), 0) / 60 : 0;
    __auto_type bucket = &history[minute % MINUTES];
    lz_metric_add(metric, LZ_LABELS({label, lz_json_text(event, "kind")}, WHOSE(event)), number_of(event, "count"));
    if (bucket->minute != minute)
        memset(bucket, 0, sizeof *bucket);
    bucket->minute = minute;
    bucket->counts[metric] += (uint64_t) number_of(event, "count");
}

static void count_escape(const LzJson *event) {
    count_headline(LZ_ESCAPE_ATTEMPTS, "kind", event);
}

/* That a lasting sandbox expires is no violation. */
static void count_limit(const LzJson *event) {
    if (!g_strv_contains((const char *[]){"idle", "lifetime", NULL}, lz_json_text(event, "kind")))
        count_headline(LZ_LIMIT_VIOLATIONS, "resource", event);
}

static void count_denial(const LzJson *event) {
    if (g_str_equal(lz_json_text(event, "kind"), "egress"))
        lz_metric_add(LZ_EGRESS_DENIALS, LZ_LABELS(WHOSE(event)), number_of(event, "count"));
}

static void count_start(const LzJson *event) {
    if (*lz_json_text(event, "latency_us") && !lz_json_member(event, "pause"))
        lz_metric_observe(LZ_START_DURATION, LZ_LABELS(LABEL(event, "policy"), LABEL(event, "pooled")),
                          number_of(event, "latency_us") / G_USEC_PER_SEC);
}

/* Neither the removal of a lasting sandbox nor a pod's pause container is a run. */
static void count_end(const LzJson *event) {
    const LzJson *verdict = lz_json_member(event, "verdict");
    if ((*lz_json_text(verdict, "started_at") && !lz_json_member(event, "pause"))
        || g_strv_contains((const char *[]){"refused", "setup_failed", NULL}, lz_json_text(verdict, "reason")))
        lz_metric_add(LZ_RUNS, LZ_LABELS(LABEL(verdict, "reason"), WHOSE(event)), 1);
}

static void count_decision(const LzJson *event) {
    lz_metric_add(LZ_DECISIONS, LZ_LABELS(LABEL(event, "kind"), LABEL(event, "decision"), WHOSE(event)), 1);
}

void lz_counts_take(const LzJson *event) {
    static const struct {
        const char *event;
        void (*count)(const LzJson *event);
    } counters[] = {{"escape", count_escape}, {"limit", count_limit}, {"denied", count_denial},
                    {"start", count_start},   {"end", count_end},     {"approval", count_decision}};
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        if (g_str_equal(counters[i].event, lz_json_text(event, "event")))
            counters[i].count(event);
}

void lz_counts_write_history(const char *key, LzWriter *writer) {
    int64_t now = g_get_real_time() / G_TIME_SPAN_MINUTE;
    lz_writer_array(writer, key);
    for (int64_t minute = MAX(now - MINUTES + 1, 0); minute <= now; minute++) {
        __auto_type bucket = &history[minute % MINUTES];
        lz_writer_object(writer, NULL);
        lz_writer_known(writer, "time", minute * 60);
        lz_writer_number(writer, "escape_attempts", bucket->minute == minute ? bucket->counts[LZ_ESCAPE_ATTEMPTS] : 0);
        lz_writer_number(writer, "limit_violations",
                         bucket->minute == minute ? bucket->counts[LZ_LIMIT_VIOLATIONS] : 0);
        lz_writer_object_end(writer);
    }
    lz_writer_array_end(writer);
}

static void gauge_pool(const char *policy, unsigned ready, unsigned size) {
    const LzPair *labels = LZ_LABELS({"policy", policy});
    lz_metric_add(LZ_POOL_SIZE, labels, size);
    lz_metric_add(LZ_POOL_DEPTH, labels, ready);
    lz_metric_add(LZ_POOL_HITS, labels, 0);
    lz_metric_add(LZ_POOL_MISSES, labels, 0);
}

static void gauge_breakers(int data_fd) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzBreakers breakers = lz_breakers_list(arena, data_fd);
    LZ_EACH (breaker, breakers) {
        const char *caller = lz_arena_printf(arena, "%.*s", (int) strcspn(breaker->agent, "/"), breaker->agent);
        const char *state = lz_name_of(lz_breaker_state_names, lz_breaker_state(breaker, g_get_real_time()));
        lz_metric_add(LZ_BREAKERS, LZ_LABELS({"agent", caller}, {"state", state}), 1);
    }
}

char *lz_counts_scrape(int data_fd) {
    lz_follow_read();
    lz_metrics_forget_gauges();
    lz_pools_count(gauge_pool);
    gauge_breakers(data_fd);
    lz_approvals_count();
    lz_metric_add(LZ_BREAKER_REFUSALS, LZ_NO_LABELS, 0);
    lz_metric_add(LZ_OBSERVER_DROPS, LZ_NO_LABELS, 0);
    lz_metric_add(LZ_QUEUE_LENGTH, LZ_NO_LABELS, lz_queue_length());
    lz_metric_add(LZ_NODE_READY, LZ_NO_LABELS, lz_readiness_check(NULL));
    lz_metric_add(LZ_OBSERVER_ATTACHED, LZ_NO_LABELS, lz_observer_is_attached());
    return lz_metrics_format();
}
