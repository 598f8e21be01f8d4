/* An execution that is yet to get its sandbox from the daemon. */
#include "api/daemon.h"

static void take_verdict(LzNewSandbox *order, const LzDone *done) {
    g_autoptr(GError) error = NULL;
    LzExecution *execution = order->execution;
    if (!lz_verdict_parse(execution->arena, done->verdict, &execution->verdict, &error))
        return lz_execution_refuse(execution, LZ_FAULT_OURS, error->message);
    order->was_made_before = done->status == LZ_MADE_BEFORE;
    execution->step = LZ_STEP_DONE;
    execution->on_done(execution);
}

static void on_frame(LzAsking *asking, LzFrame *frame) {
    LzNewSandbox *order = asking->data;
    LzExecution *execution = order->execution;
    const LzMessage *message = &frame->message;
    if (frame->type == LZ_QUEUED) {
        order->tier = (uint32_t) message->number.value;
    } else if (frame->type == LZ_STATUS) {
        order->tier = message->status.tier;
        order->use->execution = execution;
        lz_use_connect(order->use, frame);
        lz_execution_own(execution, order->use->sandbox);
    } else if (frame->type == LZ_DONE) {
        take_verdict(order, &message->done);
    } else {
        execution->retry_after = (int) message->refusal.retry_after;
        lz_execution_refuse(execution, message->refusal.fault, message->refusal.text);
    }
}

bool lz_new_sandbox_ask(LzNewSandbox *order, const LzHttpRequest *request, GError **error) {
    LzExecution *execution = order->execution;
    const LzStart *start = &execution->start;
    LzAsk ask = {
        .kind = LZ_ASK_NEW_SANDBOX,
        .id = order->id,
        .digest = order->digest,
        .policy = execution->policy,
        .agent = execution->claim.agent,
        .limits = execution->claim.limits,
        .env = execution->claim.env,
        .image = execution->root.image,
        .snapshot = execution->root.snapshot,
        .user = execution->root.user,
        .workdir = execution->workdir,
        .command = start->command,
        .is_lasting = execution->claim.life == LZ_LIFE_LASTING,
        .is_plain = !start->env.count && !start->cwd && !start->merge_stderr,
    };
    execution->start.asked_at = g_get_monotonic_time();
    order->use->asking = (LzAsking){on_frame, .data = order};
    return lz_asking_open(&order->use->asking, request, ask, error);
}
