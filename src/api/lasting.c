/* /v1/sandboxes: those that keep their workspace between commands. */
#include "base/fd.h"
#include "events/live.h"
#include "api/http.h"

#include <string.h>
#include <sys/socket.h>

/* Only those of our data directory. Others in the root belong to another manager, whether or not that is running. */
void lz_lasting_adopt_all(const char *root, const char *data) {
    g_auto(GStrv) ids = lz_live_list(data);
    for (char **id = ids; *id; id++) {
        g_autofree char *path = g_build_filename(root, *id, LZ_OWNER_SOCKET, NULL);
        int fd = -1;
        if (lz_fd_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK, &fd, NULL))
            lz_admission_adopt(lz_box_new(fd, *id));
    }
}

static bool is_in_reach(const LzExchange *exchange, const LzBox *box) {
    return box && lz_box_is_lasting(box) && !box->is_spent && lz_exchange_reaches(exchange, box->card.agent)
        && (!exchange->policies.items || lz_strings_have(exchange->policies, box->card.policy));
}

/* Another agent's is as good as absent. */
static LzBox *find_box(const LzExchange *exchange, GError **error) {
    LzBox *box = g_hash_table_lookup(lz_admission_boxes(), exchange->id);
    if (!box && lz_box_id_is_foreign(exchange->id))
        return lz_error_set(error, -LZ_FAULT_ELSEWHERE, "sandbox '%s' is another node's; use the url that came with it",
                            exchange->id),
               NULL;
    return is_in_reach(exchange, box)
            || lz_fail(error, -LZ_FAULT_ABSENT, "there is no sandbox '%.200s'; it may have expired", exchange->id)
        ? box
        : NULL;
}

static void write_box(const LzExchange *exchange, const LzBox *box, LzWriter *writer) {
    const char *host = soup_message_headers_get_one(soup_server_message_get_request_headers(exchange->message), "Host");
    const char *base = !exchange->peer->door->is_remote ? "http://localhost"
        : exchange->settings->url
        ? exchange->settings->url
        : lz_arena_printf(exchange->arena, "https://%s",
                          host && g_str_is_ascii(host) ? host : exchange->settings->callers.listen);
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", box->card.id);
    lz_writer_string(writer, "url",
                     lz_arena_keep(exchange->arena, g_build_path("/", base, "v1/sandboxes", box->card.id, NULL)));
    lz_writer_string(writer, "policy", box->card.policy);
    lz_writer_string(writer, "agent", box->card.agent);
    lz_writer_string(writer, "created_at", box->card.created_at);
    lz_writer_bool(writer, "busy", box->is_busy);
    lz_limits_write(&box->card.limits, "limits", writer);
    lz_writer_object_end(writer);
}

static void answer_box(LzExchange *exchange, guint status, const LzBox *box) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    write_box(exchange, box, writer);
    lz_exchange_end_json(exchange, status, lz_writer_finish(writer));
}

static void on_hangup(LzExchange *exchange) {
    lz_admission_cancel(exchange->data);
}

static LzTask *attend(LzExchange *exchange, LzTask *task) {
    exchange->data = task;
    exchange->on_hangup = on_hangup;
    return task;
}

static void on_created(LzTask *done) {
    g_autoptr(LzTask) task = done;
    LzExchange *exchange = task->data;
    if (task->fault)
        return lz_exchange_refuse_task(exchange, task);
    if (!exchange->on_hangup) /* Nobody would learn its id. */
        lz_box_remove(task->box);
    answer_box(exchange, SOUP_STATUS_CREATED, task->box);
}

bool lz_route_create(LzExchange *exchange, GError **error) {
    g_autoptr(LzTask) task = lz_task_new(on_created, exchange);
    if (!lz_request_read(exchange, LZ_FOR_CREATE, task, &(LzWishes){0}, error))
        return false;
    lz_admission_place(attend(exchange, g_steal_pointer(&task)));
    return true;
}

static int by_age(const void *a, const void *b) {
    return g_strcmp0(((const LzBox *) a)->card.created_at, ((const LzBox *) b)->card.created_at);
}

bool lz_route_list(LzExchange *exchange, GError **error) {
    g_autoptr(GList) boxes = g_list_sort(g_hash_table_get_values(lz_admission_boxes()), by_age);
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_array(writer, NULL);
    for (const GList *each = boxes; each; each = each->next)
        if (is_in_reach(exchange, each->data))
            write_box(exchange, each->data, writer);
    lz_writer_array_end(writer);
    lz_exchange_end_json(exchange, SOUP_STATUS_OK, lz_writer_finish(writer));
    return true;
}

bool lz_route_show(LzExchange *exchange, GError **error) {
    const LzBox *box = find_box(exchange, error);
    if (box)
        answer_box(exchange, SOUP_STATUS_OK, box);
    return box;
}

static void on_done_silently(LzTask *done) {
    g_autoptr(LzTask) task = done;
    task->fault ? lz_exchange_refuse_task(task->data, task)
                : lz_exchange_end(task->data, SOUP_STATUS_NO_CONTENT, NULL, NULL);
}

bool lz_route_remove(LzExchange *exchange, GError **error) {
    LzBox *box = find_box(exchange, error);
    if (box) {
        g_queue_push_tail(&box->mourners, lz_task_new(on_done_silently, exchange));
        lz_box_remove(box);
    }
    return box;
}

static bool submit(LzExchange *exchange, LzBox *box, LzTask **task, GError **error) {
    enum { MAX_WAITING = 64 };
    if (lz_admission_is_closed())
        return lz_fail(error, -LZ_FAULT_CLOSING, "the manager is stopping");
    if (box->tasks.length > MAX_WAITING)
        return lz_fail(error, -LZ_FAULT_BUSY, "%d requests are already waiting for this sandbox", MAX_WAITING);
    if (!lz_admission_add_inputs(box, *task))
        return lz_fail(error, -LZ_FAULT_BUSY, "the machine has no room for more files");
    lz_box_submit(box, attend(exchange, g_steal_pointer(task)));
    return true;
}

static void stream_output(LzTask *task, int stream, bool is_end) {
    char *line = lz_answer_piece(task, stream, is_end);
    if (line)
        lz_exchange_stream(task->data, "application/x-ndjson", line);
}

/* While the caller is behind, the output gathers. So a byte at a time does not become a line at a time. */
static void on_output(LzTask *task, int stream) {
    if (!((LzExchange *) task->data)->lines_unsent)
        stream_output(task, stream, false);
}

static void on_caught_up(LzExchange *exchange) {
    for (int stream = STDOUT_FILENO; stream < LZ_STREAMS; stream++)
        stream_output(exchange->data, stream, false);
}

static void on_executed(LzTask *done) {
    g_autoptr(LzTask) task = done;
    if (!task->verdict.id)
        return lz_exchange_refuse_task(task->data, task);
    for (int stream = STDOUT_FILENO; task->on_output && stream < LZ_STREAMS; stream++)
        stream_output(task, stream, true);
    char *text = lz_answer_result(&task->verdict, NULL, task);
    lz_exchange_end(task->data, SOUP_STATUS_OK, task->on_output ? "application/x-ndjson" : "application/json",
                    g_bytes_new_take(text, strlen(text)));
}

/* The others hold for the sandbox as a whole. */
static bool check_limits(const LzBox *box, const LzLimits *asked, GError **error) {
    LzLimits limits = box->card.limits;
    if (memcmp(asked, &(LzLimits){.timeout = asked->timeout, .output = asked->output}, sizeof *asked) != 0)
        return lz_fail(error, -LZ_FAULT_REQUEST, "limits: a command has only timeout and output of its own");
    if (lz_limits_tighten(&limits, asked, error))
        return true;
    (*error)->code = -LZ_FAULT_FORBIDDEN;
    return false;
}

bool lz_route_exec(LzExchange *exchange, GError **error) {
    g_autoptr(LzTask) task = lz_task_new(on_executed, exchange);
    LzBox *box = find_box(exchange, error);
    LzWishes wishes;
    if (!box || !lz_request_read(exchange, LZ_FOR_EXEC, task, &wishes, error)
        || !check_limits(box, &task->errand.limits, error)
        || !lz_node_admits(box->card.agent, &exchange->retry_after, error))
        return false;
    task->on_output = wishes.streams ? on_output : NULL;
    exchange->on_caught_up = on_caught_up;
    return submit(exchange, box, &task, error);
}

bool lz_route_put_file(LzExchange *exchange, GError **error) {
    g_autoptr(LzTask) task = lz_task_new(on_done_silently, exchange);
    LzBox *box = find_box(exchange, error);
    LzParcel parcel = {.data = g_bytes_get_data(exchange->body, NULL), .size = g_bytes_get_size(exchange->body)};
    if (!box || !lz_task_name_file(task, exchange->path, false, &parcel.name, error))
        return false;
    lz_list_append(task->arena, task->errand.files, parcel);
    return submit(exchange, box, &task, error);
}

static char *list_files(const LzTask *task) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_array(writer, NULL);
    for (guint i = 0; i < task->files->len; i++) {
        lz_writer_object(writer, NULL);
        lz_writer_string(writer, "path", g_array_index(task->files, LzParcel, i).name);
        lz_writer_number(writer, "size", g_array_index(task->files, LzParcel, i).size);
        lz_writer_object_end(writer);
    }
    lz_writer_array_end(writer);
    return lz_writer_finish(writer);
}

static void on_fetched(LzTask *done) {
    g_autoptr(LzTask) task = done;
    const char *name = *task->errand.outputs.items;
    const LzParcel *first = (const LzParcel *) task->files->data;
    if (!task->files->len && !g_str_equal(name, "."))
        lz_task_blame(task, LZ_FAULT_ABSENT,
                      lz_arena_printf(task->arena, "there is no file '%s'; links are not followed", name));
    if (!lz_exchanges_have_room())
        lz_task_blame(task, LZ_FAULT_BUSY, LZ_NO_ROOM);
    if (task->fault)
        lz_exchange_refuse_task(task->data, task);
    else if (task->files->len && first->data)
        lz_exchange_end(task->data, SOUP_STATUS_OK, "application/octet-stream", g_bytes_new(first->data, first->size));
    else
        lz_exchange_end_json(task->data, SOUP_STATUS_OK, list_files(task));
}

bool lz_route_get_file(LzExchange *exchange, GError **error) {
    g_autoptr(LzTask) task = lz_task_new(on_fetched, exchange);
    LzBox *box = find_box(exchange, error);
    const char *name = NULL;
    if (!box || !lz_task_name_file(task, *exchange->path ? exchange->path : ".", true, &name, error))
        return false;
    task->wants_names = true;
    lz_list_append(task->arena, task->errand.outputs, name);
    return submit(exchange, box, &task, error);
}
