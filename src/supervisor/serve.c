/* A client's connection, and all that it can ask of a supervisor. serve_channel.c has what may follow a request. */
#include "supervisor/serve.h"
#include "base/fd.h"
#include "supervisor/claim.h"
#include "supervisor/detached.h"
#include "supervisor/finish.h"
#include "supervisor/idle.h"
#include "supervisor/interpreter.h"
#include "supervisor/life.h"
#include "supervisor/pause.h"
#include "supervisor/pull.h"
#include "supervisor/snapshot.h"
#include "supervisor/start.h"
#include "supervisor/streams.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The second is more than credit lets a client have, unless it gives credit for what it has not read. */
enum { MAX_CLIENTS = 1024, MAX_BACKLOG = 256 << 20 };

static gboolean on_connection(int listener, GIOCondition condition, void *supervisor) {
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0)
        lz_serve_connection(supervisor, fd, LZ_MAY_ALL);
    return G_SOURCE_CONTINUE;
}

/* Only the owner of the container's directory can connect. */
static bool open_listener(LzSupervisor *supervisor, GError **error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" LZ_SUPERVISOR_SOCKET,
               supervisor->sandbox->container->dir_fd);
    lz_autofd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *) &address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return lz_fail(error, errno, "listen on '" LZ_SUPERVISOR_SOCKET "'");
    supervisor->listener = g_unix_fd_add(g_steal_fd(&fd), G_IO_IN, on_connection, supervisor);
    return true;
}

static bool claim(LzClient *client, const LzFrame *frame, GError **error) {
    LzSupervisor *supervisor = client->supervisor;
    const LzClaim *asked = &frame->message.claim;
    LzLimits limits;
    if (!lz_supervisor_prepare_claim(supervisor, asked, &limits, error)
        || (asked->life == LZ_LIFE_LASTING && !open_listener(supervisor, error)))
        return false;
    lz_supervisor_claim(supervisor, asked, &limits);
    if (supervisor->state == LZ_SANDBOX_READY)
        lz_client_describe(client, frame->channel);
    else
        client->pending = frame->channel;
    return true;
}

static bool query(LzClient *client, const LzFrame *frame, GError **error) {
    g_autofree char *verdict = lz_verdict_format(lz_run_verdict(lz_watch_own_run(client->supervisor->watch)));
    LzSandboxStatus status = lz_supervisor_describe(client->supervisor);
    status.verdict = verdict;
    lz_supervisor_measure(client->supervisor, &status);
    lz_client_send_status(client, frame->channel, status);
    return true;
}

static bool extend(LzClient *client, const LzFrame *frame, GError **error) {
    if (!lz_supervisor_extend(client->supervisor, &frame->message.extend, error))
        return false;
    lz_clients_tell_daemon(client->supervisor);
    lz_clients_drain(client->supervisor, 0); /* So that it knows before a caller can ask it. */
    lz_client_describe(client, frame->channel);
    return true;
}

static bool pause_sandbox(LzClient *client, const LzFrame *frame, GError **error) {
    const LzExtend *extension = &frame->message.extend;
    if (!lz_supervisor_check_extend(client->supervisor, extension, error) || !lz_pause_begin(client->supervisor, error)
        || !lz_supervisor_extend(client->supervisor, extension, error))
        return false;
    client->pending = frame->channel;
    if (client->supervisor->pause == LZ_PAUSE_FROZEN)
        lz_clients_answer_pending(client->supervisor, NULL);
    return true;
}

static bool resume(LzClient *client, const LzFrame *frame, GError **error) {
    return lz_supervisor_check_extend(client->supervisor, &frame->message.extend, error)
        && lz_pause_end(client->supervisor, error) && extend(client, frame, error);
}

static bool take_snapshot(LzClient *client, const LzFrame *frame, GError **error) {
    return lz_snapshotting_begin(client, frame->channel, &frame->message.wish, error);
}

static bool end_context(LzClient *client, const LzFrame *frame, GError **error) {
    if (lz_supervisor_is_paused(client->supervisor)) /* It might not die. */
        return lz_fail(error, -LZ_CAUSE_PAUSED, LZ_IS_PAUSED);
    const char *context = frame->message.text.text;
    LzInterpreter *interpreter = context ? lz_interpreter_find(client->supervisor, context) : NULL;
    if (!interpreter)
        return lz_fail(error, -LZ_CAUSE_ABSENT, "there is no such context");
    lz_interpreter_end(interpreter);
    lz_connection_send(client->connection, LZ_DONE, frame->channel, &(LzDone){0});
    return true;
}

static bool list_contexts(LzClient *client, const LzFrame *frame, GError **error) {
    lz_interpreters_list(client, frame->channel);
    return true;
}

static bool connect_client(LzClient *client, const LzFrame *frame, GError **error) {
    client->grants += frame->message.connect.may_work;
    int fd = frame->fd_count && client->supervisor->clients.length < MAX_CLIENTS
        ? fcntl(*frame->fds, F_DUPFD_CLOEXEC, 0)
        : -1;
    if (fd >= 0) /* If not, its closing says so. */
        lz_serve_connection(client->supervisor, fd, frame->message.connect.may_work ? LZ_MAY_WORK : LZ_MAY_READ)
            ->snapshot_quota = frame->message.connect.snapshot_quota;
    client->supervisor->owes_idle_report |= frame->message.connect.may_work;
    return true;
}

/* Without the controller, as an ordinary user may be, there are no shares to change. v2 is given its own number, since
 * the curve from shares to that would not keep the factor. */
static bool weigh(LzClient *client, const LzFrame *frame, GError **error) {
    enum { USUAL_SHARES = 1024, USUAL_WEIGHT = 100 };
    if (client->supervisor->state != LZ_SANDBOX_READY)
        return true;
    const LzCgroup *cgroup = lz_supervisor_cgroup(client->supervisor);
    uint64_t factor = (uint64_t) frame->message.number.value;
    g_autoptr(GError) ignored = NULL;
    g_autofree char *weight = g_strdup_printf("%" G_GUINT64_FORMAT, factor * USUAL_WEIGHT);
    LzResources v1 = {.cpu.shares = factor * USUAL_SHARES}, v2 = {.unified = {&(LzPair){"cpu.weight", weight}, 1}};
    lz_cgroup_update(cgroup, cgroup->v2 ? &v2 : &v1, &ignored);
    return true;
}

static bool start(LzClient *client, const LzFrame *frame, GError **error) {
    LzRequest *request = lz_request_admit(client->supervisor, &frame->message.start, error);
    LzClientChannel *channel = request ? lz_client_channel_open(client, frame->channel, request) : NULL;
    if (channel && request->start.detached && request->start.is_followed) {
        channel->is_attached = true;
        channel->mode = LZ_ATTACH_LIVE;
    }
    return channel != NULL;
}

static bool attach(LzClient *client, const LzFrame *frame, GError **error) {
    if (lz_supervisor_is_paused(client->supervisor)
        && frame->message.attach.mode == LZ_ATTACH_DELETE) /* It might not die. */
        return lz_fail(error, -LZ_CAUSE_PAUSED, LZ_IS_PAUSED);
    return lz_detached_attach(client, frame->channel, &frame->message.attach, error);
}

static bool list(LzClient *client, const LzFrame *frame, GError **error) {
    lz_detached_list(client, frame->channel);
    return true;
}

static bool remove_sandbox(LzClient *client, const LzFrame *frame, GError **error) {
    LzSupervisor *supervisor = client->supervisor;
    const LzRemove *removal = &frame->message.remove;
    if (supervisor->state < LZ_SANDBOX_ENDING && removal->left_out_paths.count == removal->left_out_reasons.count)
        supervisor->removal = lz_message_copy(supervisor->arena, LZ_REMOVE, removal).remove;
    if (removal->failure && !lz_supervisor_has_ending(supervisor)
        && (client->rights == LZ_MAY_ALL || !supervisor->has_run))
        supervisor->ending =
            (LzEnding){LZ_REASON_SETUP_FAILED, -1, .hint = lz_arena_printf(supervisor->arena, "%s", removal->failure)};
    lz_supervisor_end(supervisor, LZ_REASON_CANCELLED, NULL);
    return true;
}

typedef enum { ALWAYS, UNCLAIMED, CLAIMED } Precondition;

/* The frames that make a request. A failure is its answer. */
static const struct {
    bool (*open)(LzClient *client, const LzFrame *frame, GError **error);
    Precondition precondition;
    LzRights rights;
    bool is_use; /* For limits.idle. */
} openers[LZ_MESSAGE_TYPES] = {
    [LZ_CLAIM] = {claim, UNCLAIMED, LZ_MAY_ALL, true},
    [LZ_CONNECT] = {connect_client, ALWAYS, LZ_MAY_ALL, false},
    [LZ_WEIGHT] = {weigh, ALWAYS, LZ_MAY_ALL, false},
    [LZ_QUERY] = {query, ALWAYS, LZ_MAY_READ, false},
    [LZ_EXTEND] = {extend, CLAIMED, LZ_MAY_READ, true},
    [LZ_START] = {start, CLAIMED, LZ_MAY_READ, true},
    [LZ_ATTACH] = {attach, CLAIMED, LZ_MAY_READ, true},
    [LZ_LIST] = {list, CLAIMED, LZ_MAY_READ, true},
    [LZ_PAUSE] = {pause_sandbox, CLAIMED, LZ_MAY_READ, true},
    [LZ_RESUME] = {resume, CLAIMED, LZ_MAY_WORK, true},
    [LZ_SNAPSHOT] = {take_snapshot, CLAIMED, LZ_MAY_READ, true},
    [LZ_END_CONTEXT] = {end_context, CLAIMED, LZ_MAY_READ, true},
    [LZ_CONTEXTS] = {list_contexts, CLAIMED, LZ_MAY_READ, true},
    [LZ_REMOVE] = {remove_sandbox, ALWAYS, LZ_MAY_READ, false},
};

static bool has_rights(const LzClient *client, const LzFrame *frame) {
    bool is_work = frame->type == LZ_START && lz_start_is_work(&frame->message.start);
    return client->rights >= (is_work ? LZ_MAY_WORK : openers[frame->type].rights);
}

static void open_request(LzClient *client, const LzFrame *frame) {
    g_autoptr(GError) error = NULL;
    LzSupervisor *supervisor = client->supervisor;
    Precondition precondition = openers[frame->type].precondition;
    if (openers[frame->type].is_use)
        supervisor->last_use = g_get_monotonic_time();
    if (precondition != ALWAYS && supervisor->state >= LZ_SANDBOX_ENDING)
        lz_error_set(&error, -LZ_CAUSE_ENDED, "the sandbox has ended");
    else if (precondition != ALWAYS && precondition != (supervisor->claim ? CLAIMED : UNCLAIMED))
        lz_error_set(&error, -LZ_CAUSE_REQUEST, "a sandbox is claimed once, before anything else");
    else if (!has_rights(client, frame) && lz_supervisor_is_paused(supervisor))
        lz_error_set(&error, -LZ_CAUSE_PAUSED, LZ_IS_PAUSED);
    else if (!has_rights(client, frame))
        lz_error_set(&error, -LZ_CAUSE_FORBIDDEN, "this connection has not been admitted for that");
    else if (openers[frame->type].open(client, frame, &error))
        return;
    LzFailure failure = {error->code < 0 ? (uint32_t) -error->code : LZ_CAUSE_OURS, error->message};
    lz_connection_send(client->connection, LZ_FAILED, frame->channel, &failure);
}

bool lz_serve_frame(void *data, LzFrame *frame, GError **error) {
    LzClient *client = data;
    LzClientChannel *channel = g_hash_table_lookup(client->channels, GUINT_TO_POINTER(frame->channel));
    if (lz_connection_backlog(client->connection) > MAX_BACKLOG)
        return lz_fail(error, 0, "a client does not read");
    if (client->supervisor->is_pulling && frame->type != LZ_REMOVE) {
        lz_pull_defer(client, frame);
        return true;
    }
    if (lz_channel_handlers[frame->type])
        return !channel || lz_channel_handlers[frame->type](channel, frame, error);
    if (!openers[frame->type].open || channel)
        return lz_fail(error, 0, "a client sent a frame of type %u that is out of place", frame->type);
    open_request(client, frame);
    return true;
}

static gboolean is_any(void *key, void *value, void *unused) {
    return true;
}

/* To hang up cancels. Nothing is sent any more, as the connection has closed. */
static void on_close(void *data, const GError *error) {
    LzClient *client = data;
    for (LzClientChannel *channel = NULL; (channel = g_hash_table_find(client->channels, is_any, NULL));) {
        LzRequest *abandoned = channel->is_attached ? NULL : channel->request;
        lz_client_channel_close(channel, LZ_DONE, &(LzDone){0});
        if (abandoned)
            lz_request_kill(abandoned, LZ_REASON_CANCELLED);
    }
    lz_snapshotting_lose_client(client);
    lz_pull_forget(client);
    g_queue_remove(&client->supervisor->clients, client);
    client->supervisor->owes_idle_report = true; /* It may have deleted files. */
    if (client->rights != LZ_MAY_ALL && !lz_supervisor_is_lasting(client->supervisor))
        lz_supervisor_end(client->supervisor, LZ_REASON_CANCELLED, NULL);
    g_hash_table_unref(client->channels);
    lz_connection_free(client->connection);
    g_free(client);
}

static bool only_forwards(void *data, uint32_t number) {
    const LzClientChannel *channel = g_hash_table_lookup(((LzClient *) data)->channels, GUINT_TO_POINTER(number));
    return channel && lz_request_passes_input_at_once(channel->request);
}

LzClient *lz_serve_connection(LzSupervisor *supervisor, int fd, LzRights rights) {
    LzClient *client = g_new(LzClient, 1);
    LzConnectionHandlers handlers = {lz_serve_frame, on_close, .takes_fds = rights == LZ_MAY_ALL, only_forwards};
    *client = (LzClient){supervisor, rights, .channels = g_hash_table_new(NULL, NULL)};
    client->connection = lz_connection_new(fd, &handlers, client);
    g_queue_push_tail(&supervisor->clients, client);
    supervisor->owes_idle_report |= rights != LZ_MAY_READ;
    if (rights != LZ_MAY_ALL) /* It has the status from the daemon. Until this, nothing that it asks can have run. */
        lz_connection_send_number(client->connection, LZ_HELLO, 0, LZ_PROTOCOL_VERSION);
    else if (supervisor->state == LZ_SANDBOX_READY)
        lz_client_describe(client, 0);
    return client;
}
