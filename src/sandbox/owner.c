/* The owner's life. lz_owner_run(), at the end, is the whole story. */
#include "base/fd.h"
#include "base/process.h"
#include "events/store.h"
#include "linux/program.h"
#include "linux/self.h"
#include "linux/userns.h"
#include "runtime/runtime.h"
#include "sandbox/files.h"
#include "sandbox/layout.h"
#include "sandbox/network.h"
#include "sandbox/terms.h"
#include "warden/warden.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

typedef struct {
    const LzJob *job;
    LzOrder *order;
    LzContainer *container;
    LzTerms terms;
    LzWarden warden;
    LzOptions options;
    LzWorkspace workspace;
    int init_fd;                               /* The socket on which lazaret-init waits. */
    pid_t command, proxy;                      /* The second is 0 again once it has ended. */
    bool created, drained, emptied, unwatched; /* The last two: whether process 1 and the warden have ended. */
    LzEnding ending;
    LzVerdict verdict;
} Owner;

static void say(const Owner *owner, char kind, const char *text, int fd) {
    g_autofree char *message = g_strdup_printf("%c%s", kind, text);
    lz_fd_send(owner->order->caller_fd, message, strlen(message), fd);
}

static bool create(Owner *owner, int its_fd, GError **error) {
    LzContainer *container = owner->container;
    LzExtras extras = {0};
    LzAttachment init;
    LzOptions options = owner->options;
    options.bundle = owner->job->root;
    options.detach = true;
    options.stdio = (int[]){its_fd, its_fd, its_fd};
    options.rootless_cgroup = lz_self_is_rootless();
    options.systemd_cgroup = lz_cgroup_belongs_to_systemd();
    if (g_mkdir_with_parents(options.bundle, 0700) < 0)
        return lz_fail(error, errno, "make the state directory '%s'", options.bundle);
    const char *text = lz_layout_describe(container->arena, owner->job, owner->order, &owner->workspace.lease,
                                          options.systemd_cgroup, &extras, error);
    LzBundle *bundle = text ? lz_bundle_read(container, &options, text, error) : NULL;
    if (!bundle)
        return false;
    bundle->config.extras = extras;
    mode_t callers_umask = umask(022);
    owner->created = lz_terms_apply(container->arena, &owner->terms, &bundle->config, error)
        && lz_runtime_create(container, bundle, &options, &init, error);
    umask(callers_umask);
    owner->workspace.fd = owner->warden.workspace_fd;
    return owner->created || lz_wrap(error, "make the sandbox");
}

static bool start_init(Owner *owner, GError **error) {
    int ends[2];
    char ready = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lz_fail(error, errno, "make a socket pair");
    owner->init_fd = ends[0];
    bool created = create(owner, ends[1], error);
    close(ends[1]);
    return created && lz_runtime_start(owner->container, NULL, NULL, error)
        && (read(owner->init_fd, &ready, 1) == 1 || lz_fail(error, 0, "lazaret-init did not start"))
        && (geteuid() == 0 || lz_userns_open(owner->container->state.init.pid, &owner->workspace.userns_fd, error));
}

static bool hire_warden(Owner *owner, GError **error) {
    LzArena *arena = owner->container->arena;
    if (!lz_terms_settle(&owner->job->policy, LZ_FOR_SANDBOX, &owner->terms, error))
        return false;
    owner->verdict.enforced = lz_terms_enforced(arena, &owner->terms, true);
    owner->warden = lz_warden_new(&owner->terms, owner->job->data, &owner->verdict);
    owner->warden.owner = getpid();
    owner->warden.guard.record = lz_terms_format(arena, &owner->terms);
    owner->options.guard = &owner->warden.guard;
    return true;
}

static void hear_caller(Owner *owner) {
    char kind = LZ_SAY_CANCEL;
    if (read(owner->order->caller_fd, &kind, 1) != 1)
        kind = LZ_SAY_CANCEL;
    owner->drained = true;
    owner->ending.truncated |= kind == LZ_SAY_TRUNCATED;
    /* A command that had ended by itself was not cancelled. */
    if (!owner->ending.reason && (kind == LZ_SAY_TRUNCATED || (kind == LZ_SAY_CANCEL && owner->ending.status < 0)))
        owner->ending.reason = kind == LZ_SAY_CANCEL ? LZ_REASON_CANCELLED : LZ_REASON_OUTPUT;
}

/* That is the command's fault and not ours, and shells have a status for it. */
static bool take_as_exit(Owner *owner, GError **error) {
    int code = (*error)->code;
    if (code != LZ_PROGRAM_MISSING && code != LZ_PROGRAM_UNFIT)
        return false;
    owner->ending.status = W_EXITCODE(-code, 0);
    g_strlcpy(owner->ending.hint, (*error)->message, sizeof owner->ending.hint);
    g_clear_error(error);
    return true;
}

static bool start_command(Owner *owner, GError **error) {
    LzContainer *container = owner->container;
    LzProcess process = lz_layout_command(container->arena, owner->job, owner->order, &container->config->process);
    LzAttachment attachment;
    owner->options.stdio = process.terminal ? NULL : owner->order->stdio;
    if (lz_process_await(owner->order->caller_fd, 0))
        hear_caller(owner);
    if (owner->ending.reason)
        return true;
    if (!lz_warden_start(container, error))
        return false;
    if (!lz_runtime_exec(container, &process, &owner->options, &attachment, error))
        return take_as_exit(owner, error);
    owner->command = attachment.pid;
    if (process.terminal)
        say(owner, LZ_SAY_TERMINAL, "", attachment.relay.fds[STDIN_FILENO]);
    return true;
}

/* A thread of the command can make us its tracer, and then waits for us at each signal and at its end. */
static pid_t reap_one(Owner *owner, int flags) {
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

static bool await_command(Owner *owner, GError **error) {
    struct signalfd_siginfo signal;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    lz_autofd int fd = sigprocmask(SIG_BLOCK, &children, NULL) < 0 ? -1 : signalfd(-1, &children, SFD_CLOEXEC);
    struct pollfd entries[] = {{fd, POLLIN, 0}, {owner->order->caller_fd, POLLIN, 0}};
    while (owner->command && owner->ending.status < 0 && !owner->ending.reason && !owner->unwatched) {
        if (lz_process_await(owner->order->caller_fd, 0))
            hear_caller(owner);
        else if (reap_one(owner, WNOHANG) <= 0
                 && (fd < 0 || TEMP_FAILURE_RETRY(poll(entries, G_N_ELEMENTS(entries), -1)) < 0
                     || (entries->revents && read(fd, &signal, sizeof signal) < 0)))
            return lz_fail(error, errno, "wait for the command");
    }
    return true;
}

/* Process 1 ends last, and not until we have reaped the command, or what there was of one that failed to start. */
static bool empty_sandbox(Owner *owner, GError **error) {
    if (!lz_runtime_kill(owner->container, SIGKILL, true, error))
        return false;
    while (!owner->emptied || owner->proxy)
        if (reap_one(owner, 0) < 0)
            return lz_fail(error, errno, "wait for the sandbox's processes to die");
    return true;
}

static void get_verdict(Owner *owner) {
    LzArena *arena = owner->container->arena;
    LzVerdict verdict;
    while (owner->command && !owner->drained) /* The last of the output may yet pass its limit. */
        hear_caller(owner);
    if (lz_warden_end(owner->container, &owner->ending, &verdict, NULL)) {
        owner->verdict = verdict;
        return;
    }
    if (lz_store_get(arena, owner->job->data, owner->order->id, &verdict, NULL))
        owner->verdict = verdict;
    lz_verdict_lose(&owner->verdict);
    lz_store_end(owner->job->data, &owner->verdict);
}

bool lz_owner_write_result(const LzJob *job, const LzVerdict *verdict, GError **error) {
    g_autofree char *text = lz_verdict_format(verdict);
    return job->result_fd < 0 || lz_fd_write_all(job->result_fd, text, strlen(text))
        || lz_fail(error, errno, "--result: write the verdict");
}

/* The caller hears of the first failure. What is left to do is done all the same. */
static bool report(const Owner *owner, bool done, GError **error) {
    if (!done)
        say(owner, LZ_SAY_ERROR, (*error)->message, -1);
    g_clear_error(error);
    return done;
}

static void close_stdio(LzOrder *order) {
    for (int stream = 0; stream < LZ_STREAMS; stream++)
        lz_fd_clear(&order->stdio[stream]);
}

static bool launch(Owner *owner, GError **error) {
    const LzJob *job = owner->job;
    /* clang-format off */
    bool launched = (setsid() >= 0 || lz_fail(error, errno, "start a session"))
        && hire_warden(owner, error)
        && lz_lease_take(job->data, job->root, owner->order->id, &owner->workspace.lease, error)
        && start_init(owner, error)
        && lz_network_start_proxy(owner->container, &job->policy, &owner->workspace.lease, &owner->proxy, error)
        && lz_files_put(&owner->workspace, job, error)
        && start_command(owner, error);
    /* clang-format on */
    close_stdio(owner->order);
    return launched;
}

void lz_owner_run(const LzJob *job, LzOrder *order) {
    g_autoptr(GError) error = NULL;
    Owner owner = {job, order, lz_container_new(job->root, order->id, NULL), .ending.status = -1};
    owner.workspace = (LzWorkspace){.fd = -1, .userns_fd = -1, .lease.fd = -1};
    owner.verdict = lz_verdict_new(owner.container->arena, order->id);
    owner.verdict.policy = job->policy.name;
    prctl(PR_SET_NAME, "lazaret-owner");

    if (!launch(&owner, &error) || !await_command(&owner, &error)) {
        owner.ending.reason = LZ_REASON_SETUP_FAILED;
        g_strlcpy(owner.ending.hint, error->message, sizeof owner.ending.hint);
        g_clear_error(&error);
    }
    if (owner.created && report(&owner, empty_sandbox(&owner, &error), &error) && owner.command)
        report(&owner, lz_files_get(&owner.workspace, job, &error), &error);
    if (owner.created)
        get_verdict(&owner);
    else
        lz_store_failure(owner.container->arena, job->data, &owner.verdict, LZ_REASON_SETUP_FAILED, owner.ending.hint);
    if (owner.verdict.reason == LZ_REASON_SETUP_FAILED) /* Not if it was the deadline that cut the setup short. */
        say(&owner, LZ_SAY_ERROR, owner.verdict.hint, -1);
    if (report(&owner, lz_runtime_remove(job->root, order->id, true, &error), &error))
        lz_lease_return(&owner.workspace.lease);
    report(&owner, lz_owner_write_result(job, &owner.verdict, &error), &error);
    g_autofree char *verdict = lz_verdict_format(&owner.verdict);
    say(&owner, LZ_SAY_VERDICT, verdict, -1);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}
