/* Every limit on time, and the one timer that wakes the supervisor for the nearest. Process 1 is told of that too, and
 * ends the sandbox a little later, should the supervisor have been stopped. */
#include "supervisor/supervisor.h"

#define BACKSTOP (5 * G_TIME_SPAN_SECOND)

/* A killed process needs CPU time to die, of which the sandbox may have little. */
#define LONGEST_DEATH (60 * G_TIME_SPAN_SECOND)

static int64_t end_of_life(const LzSupervisor *supervisor) {
    bool has_one = lz_supervisor_is_lasting(supervisor) && supervisor->state == LZ_SANDBOX_READY;
    return has_one ? supervisor->claimed_at + supervisor->limits.lifetime : LZ_NEVER;
}

/* A detached command is no use of the sandbox, unless somebody is attached to it. */
static int64_t end_of_idling(const LzSupervisor *supervisor) {
    if (end_of_life(supervisor) == LZ_NEVER || lz_clients_have_channels(supervisor))
        return LZ_NEVER;
    return supervisor->last_use + supervisor->limits.idle;
}

static LzRequest *find_most_urgent(const LzSupervisor *supervisor) {
    LzRequest *found = NULL;
    for (const GList *each = supervisor->requests.head; each; each = each->next)
        if (!found || ((LzRequest *) each->data)->deadline < found->deadline)
            found = each->data;
    return found;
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

/* One that has exited in time has only its output cut short, since its reader has stalled. */
static void expire_request(LzRequest *request) {
    request->deadline = LZ_NEVER;
    if (request->state == LZ_REQUEST_GATHERING || request->question_watch)
        lz_approval_close(request, LZ_TOO_LATE);
    else if (request->state == LZ_REQUEST_EXITED)
        lz_child_flush(request->child);
    else
        lz_request_kill(request, LZ_REASON_TIMEOUT);
}

static void expire_child(LzChild *child, int64_t now) {
    g_autoptr(GError) error = NULL;
    if (child->group && child->killed_at && !lz_group_is_empty(child->group)
        && now < child->killed_at + LONGEST_DEATH) {
        child->answer_deadline = now + BACKSTOP;
        return;
    }
    lz_error_set(&error, 0, "a command that was killed did not end in time");
    lz_supervisor_lose_init(child->supervisor, error);
}

static void expire_sandbox(LzSupervisor *supervisor, const char *limit) {
    lz_supervisor_end(supervisor, lz_watch_is_frozen(supervisor->watch) ? LZ_REASON_ESCAPE : LZ_REASON_TIMEOUT, limit);
}

void lz_deadlines_check(LzSupervisor *supervisor) {
    int64_t now = g_get_monotonic_time();
    if (supervisor->state < LZ_SANDBOX_READY && now >= supervisor->ready_deadline)
        lz_supervisor_fail(supervisor,
                           supervisor->state == LZ_SANDBOX_PREPARING
                               ? "pool.command did not come to rest within limits.timeout"
                               : lz_supervisor_explain_silence(supervisor, "it took too long"));
    if (now >= end_of_life(supervisor))
        expire_sandbox(supervisor, "lifetime");
    if (now >= end_of_idling(supervisor))
        expire_sandbox(supervisor, "idle");
    for (LzRequest *request = NULL; (request = find_most_urgent(supervisor)) && now >= request->deadline;)
        expire_request(request);
}

/* Apart from the others, and only after the loop has run: the answer may have come while we were stopped. */
void lz_deadlines_check_answers(LzSupervisor *supervisor) {
    int64_t now = g_get_monotonic_time();
    for (LzChild *child = NULL; (child = find_most_awaited(supervisor)) && now >= child->answer_deadline;)
        expire_child(child, now);
}

static gboolean on_timer(GSource *timer, GSourceFunc callback, void *data) {
    g_source_set_ready_time(timer, -1);
    return G_SOURCE_CONTINUE;
}

/* A timer that is too early does no harm, so it is moved only when it must be. */
static void set_timer(LzSupervisor *supervisor, int64_t deadline) {
    static GSourceFuncs functions = {.dispatch = on_timer};
    if (!supervisor->timer) {
        supervisor->timer = g_source_new(&functions, sizeof(GSource));
        g_source_attach(supervisor->timer, NULL);
    }
    int64_t set = g_source_get_ready_time(supervisor->timer);
    if (deadline != LZ_NEVER && (set < 0 || deadline < set))
        g_source_set_ready_time(supervisor->timer, deadline);
}

static void tell_init(LzSupervisor *supervisor, int64_t deadline) {
    if (deadline == supervisor->init_deadline || !supervisor->init
        || (!supervisor->has_init && lz_supervisor_has_guest(supervisor)))
        return;
    supervisor->init_deadline = deadline;
    int64_t left = deadline == LZ_NEVER ? 0 : MAX(deadline - g_get_monotonic_time(), 0) + BACKSTOP;
    lz_connection_send_number(supervisor->init, LZ_DEADLINE, 0, left);
}

void lz_deadlines_update(LzSupervisor *supervisor) {
    const LzRequest *request = find_most_urgent(supervisor);
    const LzChild *child = find_most_awaited(supervisor);
    int64_t nearest =
        MIN(MIN(end_of_life(supervisor), end_of_idling(supervisor)), request ? request->deadline : LZ_NEVER);
    tell_init(supervisor, nearest);
    if (supervisor->state < LZ_SANDBOX_READY)
        nearest = supervisor->ready_deadline;
    set_timer(supervisor, MIN(nearest, child ? child->answer_deadline : LZ_NEVER));
}
