/* What an execution has come to, when its sandbox ends. A caller takes a fault without a verdict to mean that nothing
 * has run, and may try again. So a command that may have run always gets a verdict. */
#include "execution/steps.h"

static void copy_verdict(LzExecution *execution) {
    g_autofree char *text = lz_verdict_format(&execution->sandbox->verdict);
    lz_verdict_parse(execution->arena, text, &execution->verdict, NULL); /* A copy, since the handle is freed. */
}

/* A one-command sandbox may have sent what it had counted, which then stays. */
static void lose_verdict(LzExecution *execution) {
    const LzSandboxStatus *status = &execution->sandbox->status;
    LzArena *arena = execution->arena;
    if (!execution->verdict.id) {
        execution->verdict = lz_verdict_new_for_sandbox(arena, lz_arena_printf(arena, "%s", status->id));
        execution->verdict.agent = lz_arena_keep(arena, g_strdup(status->agent));
        lz_verdict_set_policy(&execution->verdict, lz_arena_printf(arena, "%s", status->policy), status->tier);
    }
    lz_verdict_lose(&execution->verdict, LZ_SUPERVISOR_LOST);
}

/* A supervisor that ends in order has said whether it began the command. One that is killed may not have. */
static bool may_have_run(const LzExecution *execution) {
    const LzHandle *sandbox = execution->sandbox;
    if (execution->start.operation != LZ_OP_EXEC)
        return false;
    return execution->command_id || execution->verdict.id
        || (execution->progress->has_sent_command && !execution->fault && sandbox->has_spoken && !sandbox->verdict.id);
}

/* A mistake in the request is an error of the request, whatever the sandbox's verdict. */
static bool is_run_that_failed_to_start(const LzExecution *execution) {
    bool is_callers_fault = execution->fault && execution->fault < LZ_FAULT_OURS;
    return execution->progress->has_claimed && execution->claim.life == LZ_LIFE_ONE_COMMAND && !is_callers_fault
        && execution->sandbox->verdict.reason == LZ_REASON_SETUP_FAILED;
}

void lz_execution_conclude(LzExecution *execution) {
    const LzHandle *sandbox = execution->sandbox;
    const char *why = NULL;
    LzFault fault = lz_handle_explain_end(sandbox, execution->arena, &why);
    execution->has_lost_state = true;
    if (may_have_run(execution)) {
        if (execution->outputs.count && execution->step != LZ_STEP_REMOVING)
            lz_execution_blame(execution, fault, "the sandbox ended before its outputs could be fetched");
        if (execution->verdict.reason && !execution->progress->has_claimed)
            return;
        if (sandbox->verdict.id)
            copy_verdict(execution);
        else
            lose_verdict(execution);
        return;
    }
    if (sandbox->failure) /* It is the cause of whatever else has failed. */
        execution->fault = LZ_FAULT_NONE;
    if (is_run_that_failed_to_start(execution)) {
        execution->fault = LZ_FAULT_NONE;
        copy_verdict(execution);
    } else {
        lz_execution_blame(execution, fault, why);
    }
}
