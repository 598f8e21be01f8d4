/* What the daemon does for operators. man/lazaret-oversight.7.md describes it.
 *
 *   follow.c     reads the journal, which every supervisor and warden of the node writes, and publishes each event
 *   counts.c     counts it in metrics.c's series
 *   approvals.c  holds questions until a person decides
 *   observer.c   runs the eBPF observer, and publishes its events
 *   overview.c   lists the node's sandboxes */
#pragma once

#include "base/schema.h"
#include "events/question.h"

/* A line is an event's JSON, without a newline. keeps says whether one who comes later should see it. */
typedef void LzPublish(const char *line, bool keeps);

/* follow.c. The second catches up. The third also stores the counters, with how far they reach. */
void lz_follow_open(int data_fd, LzPublish *publish);
void lz_follow_read(void);
void lz_follow_save(void);

/* counts.c. The last brings all series up to date, and returns them as text to be freed. */
void lz_counts_take(const LzJson *event);
void lz_counts_write_history(const char *key, LzWriter *writer);
char *lz_counts_scrape(int data_fd);

/* approvals.c. Once it is closed, whoever waits is denied. The last two return JSON; only the first is to be freed. */
bool lz_approvals_open(int data_fd, LzPublish *publish, GError **error);
void lz_approvals_close(void);
void lz_approvals_count(void);
void lz_approvals_write_ids(const char *key, LzWriter *writer);
char *lz_approvals_list(void);
const char *lz_approvals_show(const char *id, GError **error);

typedef struct {
    uint32_t allows, is_for_sandbox;
    const char *by;
    void (*on_settled)(void *data, bool is_recorded); /* Later, once the asker has or has not written the journal. */
    void *data;
} LzApproval;

bool lz_approvals_decide(const char *id, const LzApproval *decision, GError **error);

/* The decision stands, but on_settled is not called with this data. */
void lz_approvals_forget_decider(const void *data);

/* observer.c. The strings must last. */
void lz_observer_open(const char *root, const char *data, LzPublish *publish);
bool lz_observer_switch(bool on, GError **error);
bool lz_observer_is_attached(void);
void lz_observer_tick(void);

/* overview.c */
void lz_overview_write_sandboxes(const char *data, const char *key, LzWriter *writer);
