/* A request's own connection to a sandbox. It is read only while there is room for what comes, so that the rest of a
 * command's output waits in its pipe. */
#include "api/daemon.h"
#include "protocol/wire.h"

/* JSON takes up to six bytes for one, and base64 may come beside that. */
enum { MOST_GROWTH_IN_JSON = 8 };

static GQueue uses;

static size_t count_held(const LzSandboxUse *use) {
    size_t waiting = use->execution ? lz_execution_gathered(use->execution) : (size_t) MAX(use->sandbox->uncredited, 0);
    if (use->upgraded)
        waiting = lz_connection_memory(use->upgraded);
    size_t plain = use->execution ? use->execution->results->len : 0; /* Those are JSON already. */
    return (waiting - plain) * (use->is_encoded ? MOST_GROWTH_IN_JSON : 1) + plain
        + lz_connection_memory(use->sandbox->connection);
}

static bool has_room(LzSandboxUse *use, size_t size) {
    size_t growth = size * (use->is_encoded ? MOST_GROWTH_IN_JSON : 1);
    lz_holding_set(&use->holding, count_held(use));
    bool gathers = use->execution && (!use->is_encoded || use->execution->start.context);
    size_t rest = gathers ? lz_execution_yet_to_gather(use->execution) : 0;
    return lz_holding_may_grow(&use->holding, growth, gathers && !use->is_encoded ? rest : rest + growth);
}

static bool may_read(LzHandle *sandbox, size_t size, bool is_due) {
    LzSandboxUse *use = sandbox->data;
    if (has_room(use, size))
        return !is_due || size < LZ_BULK || lz_holding_take_turn(&use->holding);
    lz_holding_leave_line(&use->holding);
    if (!use->is_abandoned)
        return false;
    /* Its verdict lies behind output that nobody is waiting for. */
    use->has_dropped_output = true;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        g_byte_array_set_size(use->execution->output[stream], 0);
    return true;
}

void lz_use_abandon(LzSandboxUse *use, LzExecution *execution) {
    use->is_abandoned = true;
    lz_execution_cancel(execution, NULL);
}

static void forget_if_gone(LzHandle *sandbox, void *data) {
    LzSandboxUse *use = data;
    if (sandbox->state != LZ_HANDLE_GONE)
        return;
    use->sandbox = NULL;
    lz_holding_leave_line(&use->holding);
    g_queue_unlink(&uses, &use->link);
}

void lz_use_connect(LzSandboxUse *use, LzFrame *frame) {
    const LzSandboxStatus *status = &frame->message.status;
    use->sandbox = lz_handle_new(g_steal_fd(frame->fds), status);
    use->sandbox->may_read = may_read;
    use->sandbox->data = use;
    use->was_busy = status->is_busy;
    use->link = (GList){.data = use};
    g_queue_push_tail_link(&uses, &use->link);
    lz_holding_open(&use->holding, LZ_FOR_OUTPUT, status->agent);
    lz_handle_watch(use->sandbox, forget_if_gone, use);
}

void lz_use_close(LzSandboxUse *use, LzMessageType how) {
    LzHandle *sandbox = g_steal_pointer(&use->sandbox);
    lz_asking_close(&use->asking, how);
    lz_holding_close(&use->holding);
    if (!sandbox)
        return;
    g_queue_unlink(&uses, &use->link);
    sandbox->may_read = NULL;
    lz_handle_unwatch(sandbox, forget_if_gone, use);
    lz_handle_close(sandbox);
}

/* An upgraded exec and a transfer are channels of no execution. */
void lz_uses_cancel_all(void) {
    lz_executions_cancel_all("the manager was stopped before the command had ended; it may have done part of its work");
    for (const GList *each = uses.head; each; each = each->next)
        lz_handle_cancel_work(((const LzSandboxUse *) each->data)->sandbox);
}
