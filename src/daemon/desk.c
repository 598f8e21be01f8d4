/* /v1/approvals. Every question of the node comes here over a socket, the manager's own sandboxes' too: see
 * events/question.h. So a decision can only reach the one process that asked, about what it showed. */
#include "base/fd.h"
#include "base/schema.h"
#include "events/question.h"
#include "api/admin.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* One caller or namespace may have a sixteenth of each, so that it cannot have the others refused. */
enum { MAX_PENDING = 4096, MAX_HELD = 256 << 20, SHARES = 16 };

typedef struct {
    int fd;
    guint watch;
    char *json; /* NULL until it has come. */
    size_t size;
    char id[17], whose[160];
    bool is_of_connection;
    LzExchange *decider; /* Who waits to hear that the asker has recorded the answer. */
    LzAnswer answer;
} Pending;

static int data_fd, listener = -1;
static guint listener_watch;
static GQueue pending;

static bool is_open(const Pending *question) {
    return question->json && !question->decider;
}

static void confirm(const Pending *question) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", question->id);
    lz_writer_string(writer, "decision", lz_answer_allows(question->answer) ? "allow" : "deny");
    lz_writer_string(writer, "by", question->decider->caller);
    lz_writer_object_end(writer);
    lz_exchange_end_json(question->decider, SOUP_STATUS_OK, lz_writer_finish(writer));
}

static void drop(Pending *question, bool is_recorded) {
    if (question->decider && is_recorded)
        confirm(question);
    else if (question->decider)
        lz_exchange_refuse(question->decider, LZ_FAULT_CONFLICT,
                           "it came too late, or could not be recorded; that is a denial");
    g_queue_remove(&pending, question);
    g_source_remove(question->watch);
    close(question->fd);
    g_free(question->json);
    g_free(question);
}

static void announce(const LzJson *json) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    static const LzPair keys[] = {{"time", "asked_at"},       {"id", "sandbox"},   {"policy", "policy"},
                                  {"namespace", "namespace"}, {"agent", "agent"},  {"approval", "id"},
                                  {"kind", "kind"},           {"target", "target"}};
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "event", "asked");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (lz_json_member(json, keys[i].value))
            lz_writer_string(writer, keys[i].key, lz_json_text(json, keys[i].value));
    lz_writer_object_end(writer);
    g_autofree char *line = lz_writer_finish(writer);
    lz_follow_read(); /* For the order. */
    lz_feed_publish(g_strchomp(line), true);
}

static bool has_room(const Pending *question) {
    size_t sizes[2] = {0}, counts[2] = {0}; /* Of the others, and of its own. */
    for (const GList *each = pending.head; each; each = each->next) {
        const Pending *other = each->data;
        sizes[g_str_equal(other->whose, question->whose)] += other->size;
        counts[g_str_equal(other->whose, question->whose)]++;
    }
    return sizes[true] <= MAX_HELD / SHARES && counts[true] <= MAX_PENDING / SHARES
        && sizes[false] + sizes[true] <= MAX_HELD && pending.length <= MAX_PENDING;
}

static bool take(Pending *question) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autofree char *text = lz_desk_receive(question->fd);
    const LzJson *json = text ? lz_json_parse(arena, text, strlen(text), NULL) : NULL;
    const char *agent = lz_json_text(json, "agent");
    if (!json)
        return false;
    g_snprintf(question->whose, sizeof question->whose, "%.*s %s", (int) strcspn(agent, "/"), agent,
               lz_json_text(json, "namespace"));
    question->size = strlen(text);
    if (!has_room(question))
        return lz_desk_answer(question->fd, LZ_TOO_MANY, ""), false;
    g_strlcpy(question->id, lz_json_text(json, "id"), sizeof question->id);
    question->is_of_connection = g_str_equal(lz_json_text(json, "kind"), "connection");
    question->json = g_strchomp(g_steal_pointer(&text));
    announce(json);
    return true;
}

static gboolean hear_asker(int fd, GIOCondition condition, void *data) {
    Pending *question = data;
    if (question->json || !take(question))
        drop(question, read(fd, &(char){0}, 1) == 1);
    return G_SOURCE_CONTINUE;
}

static gboolean on_asker(int unused, GIOCondition condition, void *data) {
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return G_SOURCE_CONTINUE;
    Pending *question = g_memdup2(&(Pending){.fd = fd}, sizeof *question);
    question->watch = g_unix_fd_add(question->fd, G_IO_IN, hear_asker, question);
    g_queue_push_tail(&pending, question);
    return G_SOURCE_CONTINUE;
}

bool lz_desk_open(int given_fd, GError **error) {
    data_fd = given_fd;
    unlinkat(data_fd, LZ_DESK, 0);
    if (!lz_fd_listen(data_fd, LZ_DESK, &listener, error))
        return false;
    listener_watch = g_unix_fd_add(listener, G_IO_IN, on_asker, NULL);
    return fchmodat(data_fd, LZ_DESK, 0600, 0) == 0 || lz_fail(error, errno, "protect '" LZ_DESK "'");
}

void lz_desk_close(void) {
    unlinkat(data_fd, LZ_DESK, 0);
    g_clear_handle_id(&listener_watch, g_source_remove);
    lz_fd_clear(&listener);
    while (pending.length)
        drop(g_queue_peek_head(&pending), false);
}

void lz_desk_count(void) {
    double counts[2] = {0};
    for (const GList *each = pending.head; each; each = each->next)
        counts[((Pending *) each->data)->is_of_connection] += is_open(each->data);
    lz_metric_add(LZ_PENDING, LZ_LABELS({"kind", "run"}), counts[false]);
    lz_metric_add(LZ_PENDING, LZ_LABELS({"kind", "connection"}), counts[true]);
}

void lz_desk_write_ids(const char *key, LzWriter *writer) {
    lz_writer_array(writer, key);
    for (const GList *each = pending.head; each; each = each->next)
        if (is_open(each->data))
            lz_writer_string(writer, NULL, ((Pending *) each->data)->id);
    lz_writer_array_end(writer);
}

bool lz_route_approvals(LzExchange *exchange, GError **error) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_array(writer, NULL);
    for (const GList *each = pending.head; each; each = each->next)
        if (is_open(each->data))
            lz_writer_raw(writer, NULL, ((Pending *) each->data)->json);
    lz_writer_array_end(writer);
    lz_exchange_end_json(exchange, SOUP_STATUS_OK, lz_writer_finish(writer));
    return true;
}

static Pending *find(const LzExchange *exchange, GError **error) {
    for (const GList *each = pending.head; each; each = each->next)
        if (is_open(each->data) && g_str_equal(((Pending *) each->data)->id, exchange->id))
            return each->data;
    return lz_error_set(error, -LZ_FAULT_ABSENT, "there is no approval '%.200s'; it may have been settled",
                        exchange->id),
           NULL;
}

bool lz_route_approval(LzExchange *exchange, GError **error) {
    const Pending *question = find(exchange, error);
    if (question)
        lz_exchange_end_json(exchange, SOUP_STATUS_OK, g_strconcat(question->json, "\n", NULL));
    return question;
}

typedef struct {
    uint32_t allows, is_for_sandbox;
} Decision;

static const LzField decision_fields[] = {
    {"decision", LZ_ENUM(((const LzName[]){{"allow", true}, {"deny", false}, {0}})), offsetof(Decision, allows),
     LZ_REQUIRED},
    {"scope", LZ_ENUM(((const LzName[]){{"once", false}, {"sandbox", true}, {0}})), offsetof(Decision, is_for_sandbox),
     LZ_MAYBE},
    {0},
};

bool lz_route_decide(LzExchange *exchange, GError **error) {
    Pending *question = find(exchange, error);
    Decision decision = {0};
    if (!question
        || !lz_request_parse(exchange, exchange->arena, LZ_OBJECT(Decision, decision_fields), &decision, error))
        return false;
    if (decision.is_for_sandbox && !question->is_of_connection)
        return lz_fail(error, -LZ_FAULT_REQUEST, "scope: a command can be allowed only once");
    question->answer = !decision.allows ? LZ_DENY : decision.is_for_sandbox ? LZ_ALLOW_SANDBOX : LZ_ALLOW_ONCE;
    question->decider = exchange;
    lz_desk_answer(question->fd, question->answer,
                   exchange->caller); /* If the asker is gone, we are about to read that. */
    return true;
}
