/* Whether process 1 still does its job. It must report a process that has been killed, say when a guest has been
 * cleared, and on the host's kernel answer a ping while a request waits for it. */
#include "supervisor/supervisor.h"

#define PATIENCE (10 * G_TIME_SPAN_SECOND)
#define PING_AFTER (2 * G_TIME_SPAN_SECOND)

/* A killed process needs CPU time to die, of which the sandbox may have little. */
#define LONGEST_DEATH (60 * G_TIME_SPAN_SECOND)

void lz_watchdog_expect(int64_t *deadline) {
    *deadline = MIN(*deadline, g_get_monotonic_time() + PATIENCE);
}

static void expect_anew(int64_t *deadline) {
    *deadline = g_get_monotonic_time() + PATIENCE;
}

static LzChild *find_most_awaited(const LzSupervisor *supervisor) {
    GHashTableIter each;
    LzChild *found = NULL;
    g_hash_table_iter_init(&each, supervisor->children);
    for (void *child = NULL; g_hash_table_iter_next(&each, NULL, &child);)
        if (!found || ((LzChild *) child)->answer_deadline < found->answer_deadline)
            found = child;
    return found;
}

static bool is_awaited(const LzSupervisor *supervisor) {
    for (const GList *each = supervisor->requests.head; each; each = each->next) {
        const LzRequest *request = each->data;
        if (request->child && (!request->start.detached || request->child->killed_at))
            return true;
    }
    return false;
}

static int64_t time_to_ping(const LzSupervisor *supervisor) {
    bool pings = supervisor->groups && supervisor->init && supervisor->answer_deadline == LZ_NEVER;
    return pings && is_awaited(supervisor) ? supervisor->quiet_since + PING_AFTER : LZ_NEVER;
}

static void give_up(LzSupervisor *supervisor) {
    g_autoptr(GError) error = NULL;
    lz_error_set(&error, 0, "the sandbox's process 1 did not answer in time");
    supervisor->answer_deadline = LZ_NEVER;
    lz_supervisor_lose_init(supervisor, error);
}

static bool is_frozen(const LzSupervisor *supervisor) {
    return lz_cgroup_is_frozen(&supervisor->sandbox->container->state.cgroup);
}

/* A process that sleeps in splice() holds its pipe's lock, and so can block process 1. To kill the workload frees that,
 * and keeps the files. */
static void act_on_silence(LzSupervisor *supervisor) {
    expect_anew(&supervisor->answer_deadline);
    if (is_frozen(supervisor))
        return;
    if (!supervisor->groups || supervisor->rescued_at > supervisor->quiet_since)
        return give_up(supervisor);
    supervisor->rescued_at = g_get_monotonic_time();
    lz_supervisor_clear(supervisor);
}

bool lz_watchdog_has_just_killed(const LzSupervisor *supervisor) {
    return supervisor->rescued_at && g_get_monotonic_time() < supervisor->rescued_at + PATIENCE;
}

/* While a ping is open, that decides. */
static void act_on_late_report(LzChild *child, int64_t now) {
    const LzSupervisor *supervisor = child->supervisor;
    bool is_dying = child->group && !lz_group_is_empty(child->group) && now < child->killed_at + LONGEST_DEATH;
    if (is_dying || supervisor->answer_deadline != LZ_NEVER || lz_watchdog_has_just_killed(supervisor)
        || is_frozen(supervisor))
        expect_anew(&child->answer_deadline);
    else
        give_up(child->supervisor);
}

void lz_watchdog_check(LzSupervisor *supervisor) {
    int64_t now = g_get_monotonic_time();
    if (now >= time_to_ping(supervisor)) {
        lz_connection_send_number(supervisor->init, LZ_HELLO, 0, LZ_PROTOCOL_VERSION);
        lz_watchdog_expect(&supervisor->answer_deadline);
    }
    if (now >= supervisor->answer_deadline)
        act_on_silence(supervisor);
    for (LzChild *child = NULL; (child = find_most_awaited(supervisor)) && now >= child->answer_deadline;)
        act_on_late_report(child, now);
}

static void restart_child(void *channel, void *data, void *unused) {
    LzChild *child = data;
    if (child->answer_deadline != LZ_NEVER)
        expect_anew(&child->answer_deadline);
}

void lz_watchdog_restart(LzSupervisor *supervisor) {
    g_hash_table_foreach(supervisor->children, restart_child, NULL);
    if (supervisor->answer_deadline != LZ_NEVER)
        expect_anew(&supervisor->answer_deadline);
}

int64_t lz_watchdog_deadline(const LzSupervisor *supervisor) {
    const LzChild *child = find_most_awaited(supervisor);
    int64_t answer = MIN(supervisor->answer_deadline, child ? child->answer_deadline : LZ_NEVER);
    int64_t ping = time_to_ping(supervisor);
    return MIN(answer, ping);
}
