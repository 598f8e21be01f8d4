#include "daemon/box.h"
#include "base/fd.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

void lz_box_tell(const LzBox *box, char kind, int fd) {
    lz_fd_send(box->fd, &kind, 1, fd); /* If the owner is gone, we are about to read that. */
}

bool lz_box_is_lasting(const LzBox *box) {
    return box->card.created_at;
}

static void part(void *data) {
    LzBox *box = data;
    box->parting = 0;
    lz_box_tell(box, LZ_SAY_REMOVE, -1);
    shutdown(box->fd, SHUT_WR);
}

/* Once the answer has been written, since the removal keeps a CPU busy. */
static void part_soon(LzBox *box) {
    box->is_spent = true;
    box->parting = box->parting ? box->parting : g_idle_add_once(part, box);
}

static void begin_next(LzBox *box) {
    for (LzTask *task = NULL; !box->is_busy && !box->is_spent && (task = g_queue_peek_head(&box->tasks));) {
        if (box->card.needs_approval)
            lz_errand_show_input(task->arena, &task->errand, &task->input);
        lz_autofd int fd = lz_errand_pack(&task->errand);
        int64_t output = task->errand.limits.output;
        box->is_busy = fd >= 0 && lz_fd_send(box->fd, &(char){LZ_SAY_ERRAND}, 1, fd);
        box->output_left = (uint64_t) (output ? output : box->card.limits.output);
        box->input_sent = box->has_told = false;
        if (!box->is_busy && (errno == EPIPE || errno == ECONNRESET))
            return; /* What the owner said last tells why. */
        if (!box->is_busy && !lz_box_is_lasting(box))
            part_soon(box);
        if (!box->is_busy)
            lz_task_refuse(g_queue_pop_head(&box->tasks), LZ_FAULT_OURS, strerror(errno));
    }
}

void lz_box_submit(LzBox *box, LzTask *task) {
    task->box = box;
    g_queue_push_tail(&box->tasks, task);
    begin_next(box);
}

void lz_box_cancel(LzTask *task) {
    LzBox *box = task->box;
    if (box->is_busy && g_queue_peek_head(&box->tasks) == task)
        lz_box_tell(box, LZ_SAY_CANCEL, -1);
    else if (g_queue_remove(&box->tasks, task))
        lz_task_refuse(task, LZ_FAULT_CLOSING, "it was cancelled before it began");
}

void lz_box_remove(LzBox *box) {
    box->is_spent = true;
    if (box->is_busy)
        lz_box_tell(box, LZ_SAY_CANCEL, -1);
    else
        part_soon(box);
}

static void finish_task(LzBox *box, bool is_last) {
    lz_streams_close(box);
    LzTask *task = g_queue_pop_head(&box->tasks);
    box->is_busy = false;
    if (task->hint && task->verdict.reason == LZ_REASON_CANCELLED)
        task->verdict.hint = task->hint;
    if (is_last || box->is_spent)
        part_soon(box);
    task->on_done(task);
    begin_next(box);
}

static void take_card(LzBox *box, const char *text) {
    LzCard card;
    if (!lz_card_parse(box->arena, text, &card, NULL))
        return;
    card.limits = card.created_at ? card.limits : box->card.limits; /* A claim may have tightened them meanwhile. */
    card.inputs = MAX(card.inputs, box->card.inputs);
    box->card = card;
    box->is_ready = true;
    box->on_change(box, false);
}

static void take_word(LzBox *box, LzTask *task, char kind, const char *text, int *fd) {
    static const LzFault faults[] = {[LZ_SAY_ERROR] = LZ_FAULT_OURS,
                                     [LZ_SAY_UNFIT] = LZ_FAULT_REQUEST,
                                     [LZ_SAY_FULL] = LZ_FAULT_TOO_LARGE,
                                     [LZ_SAY_BARRED] = LZ_FAULT_CLOSING};
    g_autoptr(GError) mistake = NULL;
    task->retry_after |= kind == LZ_SAY_BARRED;
    if (kind >= LZ_SAY_STREAM && kind < LZ_SAY_STREAM + LZ_STREAMS)
        lz_streams_take(box, kind - LZ_SAY_STREAM, g_steal_fd(fd));
    else if (kind == LZ_SAY_TAKEN)
        task->was_taken = true;
    else if (kind == LZ_SAY_FILE)
        lz_task_take_file(task, text, *fd);
    else if (kind == LZ_SAY_VERDICT && !lz_verdict_parse(task->arena, text, &task->verdict, &mistake))
        lz_task_blame(task, LZ_FAULT_OURS, mistake->message);
    else if (kind == LZ_SAY_DONE)
        finish_task(box, g_str_equal(text, LZ_LAST));
    else if ((size_t) kind < G_N_ELEMENTS(faults) && faults[(size_t) kind])
        lz_task_blame(task, faults[(size_t) kind], text);
}

/* A command that had been taken may have run. */
static void lose_tasks(LzBox *box) {
    LzTask *task = g_queue_peek_head(&box->tasks);
    if (task)
        lz_streams_close(box);
    bool had_command = task && task->errand.command.count && (task->was_taken || task->verdict.id);
    if (had_command && !task->verdict.id) {
        task->verdict = lz_verdict_new(task->arena, lz_arena_printf(task->arena, "%s", box->card.id));
        lz_verdict_set_policy(&task->verdict, lz_arena_printf(task->arena, "%s", box->card.policy), box->card.tier);
        lz_verdict_lose(&task->verdict, LZ_OWNER_LOST);
    }
    if (had_command)
        finish_task(box, true);
    while ((task = g_queue_pop_head(&box->tasks)))
        lz_task_refuse(task,
                       lz_box_is_lasting(box) ? LZ_FAULT_ABSENT
                           : box->failure     ? LZ_FAULT_OURS
                                              : LZ_FAULT_CLOSING,
                       box->failure ? box->failure : "the sandbox has ended");
}

static void free_box(LzBox *box) {
    if (!box->is_spent && !box->failure) /* Its owner may have been killed. */
        lz_boxes_sweep();
    box->is_spent = true;
    lose_tasks(box);
    box->on_change(box, true);
    g_clear_handle_id(&box->parting, g_source_remove);
    close(box->fd);
    lz_arena_free(box->arena);
    g_free(box);
}

static gboolean hear_owner(int line_fd, GIOCondition condition, void *data) {
    static char message[LZ_MAX_MESSAGE + 1];
    LzBox *box = data;
    for (;;) {
        lz_autofd int fd = -1;
        ssize_t size = lz_fd_receive(line_fd, message, LZ_MAX_MESSAGE, &fd);
        if (size < 0) /* After a reset, its last words are still to come. */
            return G_SOURCE_CONTINUE;
        if (size == 0)
            return free_box(box), G_SOURCE_REMOVE;
        message[size] = '\0';
        if (*message == LZ_SAY_CARD)
            take_card(box, message + 1);
        else if (*message == LZ_SAY_ERROR && !box->is_ready && !box->failure)
            box->failure = lz_arena_printf(box->arena, "%s", message + 1);
        else if (box->is_busy)
            take_word(box, box->tasks.head->data, *message, message + 1, &fd);
    }
}

LzBox *lz_box_new(int line_fd, const char *id) {
    LzBox *box = g_new(LzBox, 1);
    *box = (LzBox){lz_arena_new(), .fd = line_fd, .pipes = {{.fd = -1}, {.fd = -1}, {.fd = -1}}};
    box->card.id = lz_arena_printf(box->arena, "%s", id);
    fcntl(line_fd, F_SETFL, O_NONBLOCK);
    g_unix_fd_add(line_fd, G_IO_IN, hear_owner, box);
    return box;
}
