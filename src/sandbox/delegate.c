#include "sandbox/delegate.h"
#include "base/patience.h"
#include "base/process.h"
#include "policy/tiers.h"
#include "sandbox/init.h"
#include "sandbox/layout.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { SETTLE_MS = 100, KILL_MS = 2000 };

static bool give(const LzOwner *owner, int order, int fd, GError **error) {
    return lz_fd_send(owner->init_fd, &(char){(char) order}, 1, fd) || lz_fail(error, errno, "talk to lazaret-init");
}

/* Anyone may open a pipe, as /dev/stdout needs. No name leads to one. */
static bool give_end(LzOwner *owner, int order, GError **error) {
    int ends[2];
    if (order < LZ_STREAMS ? pipe2(ends, O_CLOEXEC) < 0 || fchmod(ends[0], 0666) < 0
                           : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lz_fail(error, errno, "make the command's pipes");
    lz_autofd int theirs = ends[order != STDIN_FILENO];
    lz_fd_clear(&owner->ends[order]);
    owner->ends[order] = ends[order == STDIN_FILENO];
    return give(owner, order, theirs, error);
}

/* For a stream that is -1 it makes a pipe. */
static bool spawn(LzOwner *owner, const int stdio[LZ_STREAMS], GError **error) {
    for (int stream = 0; stream < LZ_STREAMS; stream++)
        if (!(stdio[stream] >= 0 ? give(owner, stream, stdio[stream], error) : give_end(owner, stream, error)))
            return false;
    return owner->has_process = give_end(owner, LZ_INIT_START, error);
}

static void add_words(GString *words, LzStrings list, size_t first) {
    for (size_t i = first; i < list.count; i++)
        g_string_append_len(words, list.items[i], (gssize) strlen(list.items[i]) + 1);
}

/* If the process has died meanwhile, that is its end. If an engine does not take them, the deadline will be. */
static bool send_words(int fd, const GString *words, GError **error) {
    if (words->len >= LZ_MAX_WORDS)
        return lz_fail(error, 0, "the command and its variables are more than the limit of %d KiB", LZ_MAX_WORDS >> 10);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = LZ_PATIENCE_SECONDS}, sizeof(struct timeval));
    if (lz_fd_write_all(fd, words->str, words->len))
        shutdown(fd, SHUT_WR);
    return true;
}

static bool send_command(const LzOwner *owner, LzStrings command, LzStrings env, GError **error) {
    g_autoptr(GString) words = g_string_new(NULL);
    add_words(words, env, 0);
    g_string_append_c(words, '\0');
    add_words(words, command, 0);
    return send_words(owner->ends[LZ_INIT_START], words, error);
}

static LzStrings list_variables(const LzOwner *owner, LzPairs more) {
    LzArena *arena = owner->container->arena;
    LzStrings env = lz_layout_command(arena, owner->job, owner->order, &owner->container->config->process).env;
    return lz_strings_assign(arena, env, more);
}

/* If process 1 has ended instead, the kernel has killed the command. */
static void hear_init(LzOwner *owner, const char *program) {
    LzEnding *ending = &owner->ending;
    int said = 0, cause = 0;
    owner->has_process = read(owner->init_fd, &said, sizeof said) != sizeof said;
    ending->status = owner->has_process ? SIGKILL : said & UINT16_MAX;
    ending->lost_engine = owner->has_process && lz_tier_has_guest(owner->job->policy.tier);
    ending->hit_memory = said & LZ_INIT_HIT_MEMORY;
    ending->hit_pids = said & LZ_INIT_HIT_PIDS;
    if (recv(owner->ends[LZ_INIT_START], &cause, sizeof cause, MSG_DONTWAIT) > 0)
        g_snprintf(ending->hint, sizeof ending->hint, "exec %s: %s", program,
                   cause == ENOENT ? "executable file not found" : strerror(cause));
}

/* It has done its imports when it uses no more CPU time. Until then the sandbox would be no faster than a cold one. */
static bool await_rest(LzOwner *owner, GError **error) {
    const LzPolicy *policy = &owner->job->policy;
    int64_t deadline = g_get_monotonic_time() + policy->limits.timeout, before = 0, used = -SETTLE_MS;
    int64_t idling = policy->tier ? SETTLE_MS / 10 : 0; /* An engine has timers of its own. */
    struct pollfd entries[] = {{owner->init_fd, POLLIN, 0}, {owner->order->caller_fd, POLLIN, 0}};
    while (ABS(used - before) > idling && g_get_monotonic_time() < deadline
           && poll(entries, G_N_ELEMENTS(entries), SETTLE_MS) == 0) {
        before = used;
        used = lz_cgroup_usage(&owner->container->state.cgroup).cpu_us / 1000;
    }
    if (!entries->revents)
        return ABS(used - before) <= idling
            || lz_fail(error, 0, "pool.command did not come to rest within limits.timeout");
    hear_init(owner, *policy->pool.command.items);
    g_autofree char *status = lz_process_describe(owner->ending.status);
    return lz_fail(error, 0, "pool.command did not wait for its input: %s",
                   *owner->ending.hint ? owner->ending.hint : status);
}

bool lz_delegate_prepare(LzOwner *owner, GError **error) {
    const LzPolicyPool *pool = &owner->job->policy.pool;
    if (owner->job->policy.tier == LZ_TIER_WASM) /* The first process may have to be the compiler. */
        return true;
    return (!pool->stands_for.count || give_end(owner, LZ_WORDS_FD, error)) && spawn(owner, owner->order->stdio, error)
        && (!pool->command.count
            || (send_command(owner, pool->command, list_variables(owner, (LzPairs){0}), error)
                && await_rest(owner, error)));
}

static bool start_wasmer(LzOwner *owner, LzStrings command, const int stdio[LZ_STREAMS], int preload_fd,
                         GError **error) {
    return give(owner, LZ_WORDS_FD, preload_fd, error) && spawn(owner, stdio, error)
        && send_command(owner, command, lz_wasm_env, error);
}

static bool start_module(LzOwner *owner, const LzErrand *errand, int64_t deadline, GError **error) {
    const char *key = NULL;
    lz_autofd int preload_fd = -1;
    if (!lz_module_prepare(owner, *errand->command.items, deadline, &key, error))
        return false;
    if (!key)
        return true;
    LzStrings command = lz_wasm_run_command(owner->container->arena, &owner->engine, key, errand->command,
                                            list_variables(owner, errand->env));
    return lz_wasm_preload_open(&preload_fd, error)
        && start_wasmer(owner, command, owner->order->stdio, preload_fd, error);
}

static bool start(LzOwner *owner, const LzErrand *errand, int64_t deadline, GError **error) {
    const LzPolicyPool *pool = &owner->job->policy.pool;
    g_autoptr(GString) words = g_string_new(NULL);
    if (owner->job->policy.tier == LZ_TIER_WASM)
        return start_module(owner, errand, deadline, error);
    if (!owner->has_process || !pool->command.count)
        return (owner->has_process || spawn(owner, owner->order->stdio, error))
            && send_command(owner, errand->command, list_variables(owner, errand->env), error);
    add_words(words, errand->command, lz_pool_is_own(pool, errand->command) ? SIZE_MAX : pool->stands_for.count);
    return owner->ends[LZ_WORDS_FD] < 0 || send_words(owner->ends[LZ_WORDS_FD], words, error);
}

static bool await_end(LzOwner *owner, const char *program, int64_t deadline, GError **error) {
    struct pollfd entries[] = {
        {owner->init_fd, POLLIN, 0}, {owner->order->caller_fd, POLLIN, 0}, {owner->children_fd, POLLIN, 0}};
    while (owner->ending.status < 0 && !owner->ending.reason && !owner->unwatched) {
        int64_t left = (deadline - g_get_monotonic_time()) / 1000;
        if (left < 0)
            owner->ending.reason = LZ_REASON_TIMEOUT;
        else if (TEMP_FAILURE_RETRY(poll(entries, G_N_ELEMENTS(entries), (int) MIN(left + 1, INT_MAX))) < 0)
            return lz_fail(error, errno, "wait for the command");
        else if (entries[0].revents)
            hear_init(owner, program);
        else if (entries[1].revents)
            lz_owner_hear(owner);
        else
            lz_owner_reap(owner);
    }
    return true;
}

bool lz_delegate_run(LzOwner *owner, const LzErrand *errand, int64_t deadline, GError **error) {
    if (!start(owner, errand, deadline, error))
        return lz_owner_take_as_exit(owner, error);
    for (int stream = 0; stream < LZ_STREAMS; stream++) {
        owner->awaits_drain = owner->ends[stream] >= 0 || owner->order->stdio[stream] >= 0;
        if (owner->ends[stream] >= 0)
            lz_owner_say(owner, (char) (LZ_SAY_STREAM + stream), "", owner->ends[stream]);
        lz_fd_clear(&owner->ends[stream]);
        lz_fd_clear(&owner->order->stdio[stream]);
    }
    return await_end(owner, *errand->command.items, deadline, error);
}

bool lz_delegate_run_compiler(LzOwner *owner, LzStrings command, const int stdio[LZ_STREAMS], int preload_fd,
                              int64_t deadline, GError **error) {
    return start_wasmer(owner, command, stdio, preload_fd, error) && await_end(owner, *command.items, deadline, error);
}

bool lz_delegate_end(LzOwner *owner) {
    for (size_t i = 0; i < G_N_ELEMENTS(owner->ends); i++)
        lz_fd_clear(&owner->ends[i]);
    if (owner->has_process && owner->ending.status < 0) {
        bool is_held =
            owner->job->policy.on_escape == LZ_FREEZE && lz_cgroup_is_frozen(&owner->container->state.cgroup);
        owner->ending.status = SIGKILL;
        owner->ending.reason =
            is_held && owner->ending.reason == LZ_REASON_TIMEOUT ? LZ_REASON_ESCAPE : owner->ending.reason;
        if (!is_held && lz_fd_write_all(owner->init_fd, &(char){LZ_INIT_KILL}, 1)
            && lz_process_await(owner->init_fd, KILL_MS))
            hear_init(owner, "");
    }
    lz_owner_reap(owner);
    return !owner->has_process && !owner->emptied && !owner->unwatched
        && owner->ending.reason != LZ_REASON_SETUP_FAILED;
}
