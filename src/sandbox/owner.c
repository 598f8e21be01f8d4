#include "sandbox/owner.h"
#include "events/breaker.h"
#include "events/store.h"
#include "linux/program.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

LzOwner lz_owner_new(const LzJob *job, LzOrder *order) {
    LzOwner owner = {job, order, lz_container_new(job->root, order->id, NULL), .children_fd = -1, .ending.status = -1};
    owner.workspace = (LzWorkspace){.fd = -1, .userns_fd = -1};
    owner.verdict = lz_verdict_new(owner.container->arena, order->id);
    lz_verdict_set_policy(&owner.verdict, job->policy.name, job->policy.tier);
    owner.engine = (LzEngine){owner.container->arena, &job->policy, .data = job->data};
    owner.delegates = job->policy.tier != LZ_TIER_PROCESS;
    memset(owner.ends, -1, sizeof owner.ends);
    owner.verdict.agent = job->agent;
    owner.end_of_life = INT64_MAX;
    prctl(PR_SET_NAME, "lazaret-owner");
    return owner;
}

bool lz_owner_say(const LzOwner *owner, char kind, const char *text, int fd) {
    g_autofree char *message = g_strdup_printf("%c%s", kind, text);
    if (lz_fd_send(owner->order->caller_fd, message, strlen(message), fd))
        return true;
    shutdown(owner->order->caller_fd, SHUT_RDWR); /* Or it might wait for that word for ever. */
    return false;
}

bool lz_owner_report(const LzOwner *owner, bool done, GError **error) {
    int code = done ? 0 : (*error)->code;
    int kind = code == LZ_ERRAND_FULL ? LZ_SAY_FULL
        : code == LZ_ERRAND_UNFIT     ? LZ_SAY_UNFIT
        : code == LZ_BREAKER_REFUSES  ? LZ_SAY_BARRED
                                      : LZ_SAY_ERROR;
    if (!done)
        lz_owner_say(owner, (char) kind, (*error)->message, -1);
    g_clear_error(error);
    return done;
}

bool lz_owner_pass_breaker(const LzOwner *owner, GError **error) {
    LzBreakerRun run = lz_breaker_run_of(owner->container->arena, &owner->verdict, &owner->job->policy);
    lz_autofd int data_fd = -1;
    return !run.agent
        || (lz_store_open(owner->job->data, &data_fd, error) && lz_breakers_admit(data_fd, &run, NULL, error));
}

void lz_owner_hear(LzOwner *owner) {
    char kind = LZ_SAY_CANCEL;
    if (read(owner->order->caller_fd, &kind, 1) != 1)
        kind = LZ_SAY_CANCEL;
    owner->awaits_drain = false;
    owner->ending.truncated |= kind == LZ_SAY_TRUNCATED;
    /* A command that had ended by itself was not cancelled. */
    if (!owner->ending.reason && (kind == LZ_SAY_TRUNCATED || (kind == LZ_SAY_CANCEL && owner->ending.status < 0)))
        owner->ending.reason = kind == LZ_SAY_CANCEL ? LZ_REASON_CANCELLED : LZ_REASON_OUTPUT;
}

/* A thread of the command can make us its tracer, and then waits for us at each signal and at its end. */
static pid_t reap_one(LzOwner *owner, int flags) {
    const LzState *state = &owner->container->state;
    int status = 0;
    pid_t pid = (pid_t) TEMP_FAILURE_RETRY(waitpid(-1, &status, flags | __WALL));
    if (pid > 0 && WIFSTOPPED(status))
        ptrace(PTRACE_DETACH, pid, NULL, (long) (WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)));
    else if (pid > 0 && pid == owner->command)
        owner->ending.status = status;
    owner->proxy = pid == owner->proxy ? 0 : owner->proxy;
    owner->emptied |= pid == state->init.pid;
    owner->unwatched |= pid == state->guard.pid;
    return pid;
}

void lz_owner_reap(LzOwner *owner) {
    struct signalfd_siginfo signal;
    while (read(owner->children_fd, &signal, sizeof signal) > 0 || reap_one(owner, WNOHANG) > 0)
        continue;
}

bool lz_owner_take_as_exit(LzOwner *owner, GError **error) {
    int code = (*error)->code;
    if (code != LZ_PROGRAM_MISSING && code != LZ_PROGRAM_UNFIT)
        return false;
    owner->ending.status = W_EXITCODE(-code, 0);
    g_strlcpy(owner->ending.hint, (*error)->message, sizeof owner->ending.hint);
    g_clear_error(error);
    return true;
}

void lz_owner_fail(LzOwner *owner, GError **error) {
    if (owner->ending.reason == LZ_REASON_CANCELLED)
        return g_clear_error(error);
    owner->ending.reason = (*error)->code == LZ_BREAKER_REFUSES ? LZ_REASON_REFUSED : LZ_REASON_SETUP_FAILED;
    g_strlcpy(owner->ending.hint, (*error)->message, sizeof owner->ending.hint);
    g_clear_error(error);
}

/* Process 1 ends last, and not until we have reaped the command, or what there was of one that failed to start. */
bool lz_owner_empty(LzOwner *owner, GError **error) {
    if (!lz_runtime_kill(owner->container, SIGKILL, true, error))
        return false;
    while (!owner->emptied || owner->proxy)
        if (reap_one(owner, 0) < 0)
            return lz_fail(error, errno, "wait for the sandbox's processes to die");
    return true;
}

void lz_owner_conclude(LzOwner *owner) {
    LzArena *arena = owner->container->arena;
    LzVerdict verdict;
    if (!owner->created) {
        lz_store_failure(arena, owner->job->data, &owner->verdict, LZ_REASON_SETUP_FAILED, owner->ending.hint);
        return;
    }
    while (owner->awaits_drain) /* The last of the output may yet pass its limit. */
        lz_owner_hear(owner);
    if (lz_warden_end(owner->container, &owner->ending, &verdict, NULL)) {
        owner->verdict = verdict;
        return;
    }
    if (lz_store_get(arena, owner->job->data, owner->order->id, &verdict, NULL))
        owner->verdict = verdict;
    lz_verdict_lose(&owner->verdict, LZ_WARDEN_LOST);
    lz_store_end(owner->job->data, &owner->verdict);
}

bool lz_owner_remove(LzOwner *owner, GError **error) {
    if (!lz_runtime_remove(owner->job->root, owner->order->id, true, error))
        return false;
    lz_lease_return(&owner->workspace.lease);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    return true;
}
