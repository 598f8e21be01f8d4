/* Starting an errand's command, for which a process may already be standing by. */
#include "base/process.h"
#include "sandbox/init.h"
#include "sandbox/keeper.h"
#include "sandbox/layout.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { SETTLE_MS = 100 };

static bool starts_with(LzStrings words, LzStrings first) {
    size_t same = 0;
    while (same < MIN(words.count, first.count) && g_str_equal(words.items[same], first.items[same]))
        same++;
    return first.count && same == first.count;
}

static bool is_pools_own(const LzPolicyPool *pool, LzStrings command) {
    return command.count == pool->command.count && starts_with(command, pool->command);
}

bool lz_standby_serves(const LzPolicyPool *pool, LzStrings command) {
    return is_pools_own(pool, command) || starts_with(command, pool->stands_for);
}

/* Anyone may open them, since an ordinary user cannot give them to the sandbox's. No name leads to a pipe. */
static bool make_pipes(LzKeeper *keeper, GError **error) {
    for (int stream = 0; stream < LZ_STREAMS; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0 || fchmod(ends[0], 0666) < 0)
            return lz_fail(error, errno, "make a pipe for fd %d", stream);
        keeper->pipes[stream] = ends[stream == STDIN_FILENO];
        keeper->order.stdio[stream] = ends[stream != STDIN_FILENO];
    }
    return true;
}

static bool start(LzKeeper *keeper, LzStrings command, LzPairs env, GError **error) {
    LzContainer *container = keeper->owner.container;
    LzJob job = keeper->job;
    job.command = command;
    LzProcess process = lz_layout_command(container->arena, &job, &keeper->order, &container->config->process);
    LZ_EACH (variable, env)
        lz_list_append(container->arena, process.env,
                       lz_arena_printf(container->arena, "%s=%s", variable->key, variable->value));
    return make_pipes(keeper, error) && lz_owner_start(&keeper->owner, &process, error);
}

/* It has done its imports when it uses no more CPU time. Until then the sandbox would be no faster than a cold one. */
static bool await_rest(LzOwner *owner, GError **error) {
    int64_t deadline = g_get_monotonic_time() + owner->job->policy.limits.timeout, before = -2, used = -1;
    while (used != before && owner->ending.status < 0 && g_get_monotonic_time() < deadline
           && !lz_process_await(owner->order->caller_fd, SETTLE_MS)) {
        before = used;
        used = lz_cgroup_usage(&owner->container->state.cgroup).cpu_us / 1000;
        lz_owner_reap(owner);
    }
    g_autofree char *status = lz_process_describe(owner->ending.status);
    if (owner->ending.status >= 0)
        return lz_fail(error, 0, "pool.command did not wait for its input: %s",
                       *owner->ending.hint ? owner->ending.hint : status);
    return used == before || lz_fail(error, 0, "pool.command did not come to rest within limits.timeout");
}

/* The nursery has left LZ_WORDS_FD open for this, on /dev/null like stdin. */
bool lz_standby_prepare(LzKeeper *keeper, GError **error) {
    const LzPolicyPool *pool = &keeper->job.policy.pool;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || dup2(ends[1], LZ_WORDS_FD) < 0)
        return lz_fail(error, errno, "make a socket pair");
    keeper->words_fd = ends[0];
    close(ends[1]);
    keeper->owner.options.preserve_fds = !pool->command.count || pool->stands_for.count;
    bool started = start(keeper, pool->command.count ? pool->command : LZ_STRINGS(LZ_INIT), (LzPairs){0}, error);
    keeper->owner.options.preserve_fds = 0;
    dup2(STDIN_FILENO, LZ_WORDS_FD);
    return started && (!pool->command.count || await_rest(&keeper->owner, error));
}

static void add_word(GString *words, const char *word) {
    g_string_append_len(words, word, (gssize) strlen(word) + 1);
}

static void add_variables(GString *words, LzPairs env) {
    LZ_EACH (variable, env) {
        g_string_append_printf(words, "%s=", variable->key);
        add_word(words, variable->value);
    }
}

static bool release(const LzKeeper *keeper, const LzErrand *errand, GError **error) {
    const LzPolicyPool *pool = &keeper->job.policy.pool;
    g_autoptr(GString) words = g_string_new(NULL);
    if (!pool->command.count) {
        add_variables(words, keeper->job.policy.env); /* To which the errand that made it lasting may have added. */
        add_variables(words, errand->env);
        add_word(words, "");
    }
    for (size_t i = pool->stands_for.count; i < errand->command.count && !is_pools_own(pool, errand->command); i++)
        add_word(words, errand->command.items[i]);
    if (words->len >= LZ_MAX_WORDS)
        return lz_fail(error, 0, "the command and its variables are more than the limit of %d KiB", LZ_MAX_WORDS >> 10);
    if (words->len) /* If it has died meanwhile, that is its end. */
        lz_fd_write_all(keeper->words_fd, words->str, words->len);
    shutdown(keeper->words_fd, SHUT_WR);
    return true;
}

bool lz_standby_start(LzKeeper *keeper, const LzErrand *errand, GError **error) {
    bool started =
        keeper->words_fd >= 0 ? release(keeper, errand, error) : start(keeper, errand->command, errand->env, error);
    for (int stream = 0; stream < LZ_STREAMS; stream++) {
        if (started)
            lz_owner_say(&keeper->owner, (char) (LZ_SAY_STREAM + stream), "", keeper->pipes[stream]);
        lz_fd_clear(&keeper->pipes[stream]);
    }
    keeper->owner.drained |= !started;
    return started;
}

void lz_standby_finish(LzKeeper *keeper, const LzErrand *errand) {
    LzEnding *ending = &keeper->owner.ending;
    int cause = 0;
    if (!keeper->job.policy.pool.command.count && recv(keeper->words_fd, &cause, sizeof cause, MSG_DONTWAIT) > 0)
        g_snprintf(ending->hint, sizeof ending->hint, "exec %s: %s", *errand->command.items,
                   cause == ENOENT ? "executable file not found" : strerror(cause));
    lz_fd_clear(&keeper->words_fd);
}
