/* The owner's life under "sandbox run". */
#include "base/process.h"
#include "sandbox/layout.h"

#include <string.h>

bool lz_owner_write_result(const LzJob *job, const LzVerdict *verdict, GError **error) {
    g_autofree char *text = lz_verdict_format(verdict);
    return job->result_fd < 0 || lz_fd_write_all(job->result_fd, text, strlen(text))
        || lz_fail(error, errno, "--result: write the verdict");
}

/* The caller hears of the first failure. What is left to do is done all the same. */
static bool report(const LzOwner *owner, bool done, GError **error) {
    if (!done)
        lz_owner_say(owner, LZ_SAY_ERROR, (*error)->message, -1);
    g_clear_error(error);
    return done;
}

static bool start_command(LzOwner *owner, GError **error) {
    LzContainer *container = owner->container;
    LzProcess process = lz_layout_command(container->arena, owner->job, owner->order, &container->config->process);
    if (lz_process_await(owner->order->caller_fd, 0))
        lz_owner_hear(owner);
    return owner->ending.reason || (lz_warden_start(container, error) && lz_owner_start(owner, &process, error));
}

void lz_owner_run(const LzJob *job, LzOrder *order) {
    g_autoptr(GError) error = NULL;
    LzOwner owner = lz_owner_new(job, order);
    if (!lz_owner_make(&owner, &error) || !lz_files_put(&owner.workspace, job, &error) || !start_command(&owner, &error)
        || !lz_owner_await(&owner, INT64_MAX, &error))
        lz_owner_fail(&owner, &error);
    if (owner.created && report(&owner, lz_owner_empty(&owner, &error), &error) && owner.command)
        report(&owner, lz_files_get(&owner.workspace, job, &error), &error);
    lz_owner_conclude(&owner);
    if (owner.verdict.reason == LZ_REASON_SETUP_FAILED) /* Not if it was the deadline that cut the setup short. */
        lz_owner_say(&owner, LZ_SAY_ERROR, owner.verdict.hint, -1);
    report(&owner, lz_owner_remove(&owner, &error), &error);
    report(&owner, lz_owner_write_result(job, &owner.verdict, &error), &error);
    g_autofree char *verdict = lz_verdict_format(&owner.verdict);
    lz_owner_say(&owner, LZ_SAY_VERDICT, verdict, -1);
}
