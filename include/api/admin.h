/* The manager's side for operators. man/lazaret-oversight.7.md describes it.
 *
 *   follow.c    reads the journal, which every warden of the node writes, and passes each event to the next two
 *   counts.c    counts it in metrics.c's series
 *   feed.c      sends it to those who watch, as observer.c does with the eBPF observer's
 *   desk.c      holds questions until a person decides
 *   breakers.c  the routes for the agents' breakers, and the node's own
 *   console.c   the page, and overview.c what it shows */
#pragma once

#include "api/http.h"

/* follow.c. The second catches up. The third also stores the counters, with how far they reach. */
void lz_follow_open(int data_fd);
void lz_follow_read(void);
void lz_follow_save(void);

/* metrics.c */
typedef enum {
    /* These follow from the journal, and are stored. */
    LZ_ESCAPE_ATTEMPTS,
    LZ_LIMIT_VIOLATIONS,
    LZ_EGRESS_DENIALS,
    LZ_RUNS,
    LZ_DECISIONS,
    LZ_START_DURATION,
    /* These start anew with the manager. */
    LZ_POOL_HITS,
    LZ_POOL_MISSES,
    LZ_BREAKER_REFUSALS,
    LZ_OBSERVER_DROPS,
    /* And these with each scrape. */
    LZ_POOL_DEPTH,
    LZ_POOL_SIZE,
    LZ_BREAKERS,
    LZ_PENDING,
    LZ_QUEUE_LENGTH,
    LZ_NODE_READY,
    LZ_OBSERVER_ATTACHED,
    LZ_METRICS,
} LzMetric;

/* Labels end with a zeroed row, and an empty one is left out. */
#define LZ_LABELS(...) ((const LzPair[]){__VA_ARGS__, {0}})
#define LZ_NO_LABELS ((const LzPair[]){{0}})
void lz_metric_add(LzMetric metric, const LzPair *labels, double amount);
void lz_metric_observe(LzMetric metric, const LzPair *labels, double seconds);
double lz_metric_total(LzMetric metric);
void lz_metrics_forget_gauges(void);
char *lz_metrics_format(void);
void lz_metrics_write_stored(const char *key, LzWriter *writer);
void lz_metrics_restore(const LzJson *stored);

/* counts.c */
void lz_counts_take(const LzJson *event);
void lz_counts_write_history(const char *key, LzWriter *writer);
LzRoute lz_route_metrics;

/* feed.c. A line is JSON without its newline. The last few that are kept go to each new reader first. */
void lz_feed_publish(const char *line, bool keeps);
void lz_feed_tick(void);
void lz_feed_close(void);
LzRoute lz_route_events;

/* desk.c. Once it is closed, whoever waits is denied. */
bool lz_desk_open(int data_fd, GError **error);
void lz_desk_close(void);
void lz_desk_count(void);
void lz_desk_write_ids(const char *key, LzWriter *writer);
LzRoute lz_route_approvals, lz_route_approval, lz_route_decide;

/* breakers.c */
LzRoute lz_route_breakers, lz_route_reset_breaker;

/* observer.c */
bool lz_observer_switch(const LzManagerOptions *settings, bool on, GError **error);
bool lz_observer_is_attached(void);
void lz_observer_tick(const LzManagerOptions *settings);
LzRoute lz_route_observer;

/* console.c and overview.c. The first gives a file that is built in, by its folder and name. */
const char *lz_served_find(const char *name);
LzRoute lz_route_console, lz_route_overview;
