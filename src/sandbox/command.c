/* An errand's command, which process 1 starts: see sandbox/init.h. In a pool its process is there ahead of it. */
#include "base/process.h"
#include "sandbox/init.h"
#include "sandbox/keeper.h"
#include "sandbox/layout.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { SETTLE_MS = 100, KILL_MS = 2000 };

static bool starts_with(LzStrings words, LzStrings first) {
    size_t same = 0;
    while (same < MIN(words.count, first.count) && g_str_equal(words.items[same], first.items[same]))
        same++;
    return first.count && same == first.count;
}

static bool is_pools_own(const LzPolicyPool *pool, LzStrings command) {
    return command.count == pool->command.count && starts_with(command, pool->command);
}

bool lz_pool_serves(const LzPolicyPool *pool, LzStrings command) {
    return is_pools_own(pool, command) || starts_with(command, pool->stands_for);
}

/* Anyone may open a pipe, as /dev/stdout needs. No name leads to one. */
static bool give_end(const LzKeeper *keeper, char order, int *out_ours, GError **error) {
    int ends[2];
    if (order < LZ_STREAMS ? pipe2(ends, O_CLOEXEC) < 0 || fchmod(ends[0], 0666) < 0
                           : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lz_fail(error, errno, "make the command's pipes");
    lz_autofd int theirs = ends[order != STDIN_FILENO];
    *out_ours = ends[order == STDIN_FILENO];
    return lz_fd_send(keeper->owner.init_fd, &order, 1, theirs) || lz_fail(error, errno, "talk to lazaret-init");
}

static bool spawn(LzKeeper *keeper, bool has_words_fd, GError **error) {
    for (int stream = 0; stream < LZ_STREAMS; stream++)
        if (!give_end(keeper, (char) stream, &keeper->pipes[stream], error))
            return false;
    keeper->has_process = (!has_words_fd || give_end(keeper, LZ_WORDS_FD, &keeper->words_fd, error))
        && give_end(keeper, LZ_INIT_START, &keeper->start_fd, error);
    return keeper->has_process;
}

static void add_words(GString *words, LzStrings list, size_t first) {
    for (size_t i = first; i < list.count; i++)
        g_string_append_len(words, list.items[i], (gssize) strlen(list.items[i]) + 1);
}

/* If the process has died meanwhile, that is its end. */
static bool send_words(int fd, const GString *words, GError **error) {
    if (words->len >= LZ_MAX_WORDS)
        return lz_fail(error, 0, "the command and its variables are more than the limit of %d KiB", LZ_MAX_WORDS >> 10);
    lz_fd_write_all(fd, words->str, words->len);
    shutdown(fd, SHUT_WR);
    return true;
}

static bool send_command(const LzKeeper *keeper, LzStrings command, LzPairs env, GError **error) {
    const LzContainer *container = keeper->owner.container;
    g_autoptr(GString) words = g_string_new(NULL);
    add_words(words, lz_layout_command(container->arena, &keeper->job, &keeper->order, &container->config->process).env,
              0);
    LZ_EACH (variable, env)
        g_string_append_printf(words, "%s=%s%c", variable->key, variable->value, '\0');
    g_string_append_c(words, '\0');
    add_words(words, command, 0);
    return send_words(keeper->start_fd, words, error);
}

/* If process 1 has ended instead, the kernel has killed the command. */
static void hear_init(LzKeeper *keeper, const char *program) {
    LzEnding *ending = &keeper->owner.ending;
    int cause = 0;
    keeper->has_process = read(keeper->owner.init_fd, &ending->status, sizeof ending->status) != sizeof ending->status;
    ending->status = keeper->has_process ? SIGKILL : ending->status;
    if (recv(keeper->start_fd, &cause, sizeof cause, MSG_DONTWAIT) > 0)
        g_snprintf(ending->hint, sizeof ending->hint, "exec %s: %s", program,
                   cause == ENOENT ? "executable file not found" : strerror(cause));
}

/* It has done its imports when it uses no more CPU time. Until then the sandbox would be no faster than a cold one. */
static bool await_rest(LzKeeper *keeper, GError **error) {
    LzOwner *owner = &keeper->owner;
    int64_t deadline = g_get_monotonic_time() + keeper->job.policy.limits.timeout, before = -2, used = -1;
    struct pollfd entries[] = {{owner->init_fd, POLLIN, 0}, {keeper->order.caller_fd, POLLIN, 0}};
    while (used != before && g_get_monotonic_time() < deadline
           && poll(entries, G_N_ELEMENTS(entries), SETTLE_MS) == 0) {
        before = used;
        used = lz_cgroup_usage(&owner->container->state.cgroup).cpu_us / 1000;
    }
    if (!entries->revents)
        return used == before || lz_fail(error, 0, "pool.command did not come to rest within limits.timeout");
    hear_init(keeper, *keeper->job.policy.pool.command.items);
    g_autofree char *status = lz_process_describe(owner->ending.status);
    return lz_fail(error, 0, "pool.command did not wait for its input: %s",
                   *owner->ending.hint ? owner->ending.hint : status);
}

bool lz_keeper_prepare_command(LzKeeper *keeper, GError **error) {
    const LzPolicyPool *pool = &keeper->job.policy.pool;
    return spawn(keeper, pool->stands_for.count, error)
        && (!pool->command.count
            || (send_command(keeper, pool->command, (LzPairs){0}, error) && await_rest(keeper, error)));
}

static bool release(LzKeeper *keeper, const LzErrand *errand, GError **error) {
    const LzPolicyPool *pool = &keeper->job.policy.pool;
    g_autoptr(GString) words = g_string_new(NULL);
    if (!keeper->has_process || !pool->command.count)
        return (keeper->has_process || spawn(keeper, false, error))
            && send_command(keeper, errand->command, errand->env, error);
    add_words(words, errand->command, is_pools_own(pool, errand->command) ? SIZE_MAX : pool->stands_for.count);
    return keeper->words_fd < 0 || send_words(keeper->words_fd, words, error);
}

static bool await_end(LzKeeper *keeper, const char *program, int64_t deadline, GError **error) {
    LzOwner *owner = &keeper->owner;
    struct pollfd entries[] = {
        {owner->init_fd, POLLIN, 0}, {keeper->order.caller_fd, POLLIN, 0}, {owner->children_fd, POLLIN, 0}};
    while (owner->ending.status < 0 && !owner->ending.reason && !owner->unwatched) {
        int64_t left = (deadline - g_get_monotonic_time()) / 1000;
        if (left < 0)
            owner->ending.reason = LZ_REASON_TIMEOUT;
        else if (TEMP_FAILURE_RETRY(poll(entries, G_N_ELEMENTS(entries), (int) MIN(left + 1, INT_MAX))) < 0)
            return lz_fail(error, errno, "wait for the command");
        else if (entries[0].revents)
            hear_init(keeper, program);
        else if (entries[1].revents)
            lz_owner_hear(owner);
        else
            lz_owner_reap(owner);
    }
    return true;
}

bool lz_keeper_run_command(LzKeeper *keeper, const LzErrand *errand, int64_t deadline, GError **error) {
    if (!release(keeper, errand, error))
        return false;
    for (int stream = 0; stream < LZ_STREAMS; stream++) {
        lz_owner_say(&keeper->owner, (char) (LZ_SAY_STREAM + stream), "", keeper->pipes[stream]);
        lz_fd_clear(&keeper->pipes[stream]);
    }
    keeper->owner.awaits_drain = true;
    return await_end(keeper, *errand->command.items, deadline, error);
}

bool lz_keeper_end_command(LzKeeper *keeper) {
    LzOwner *owner = &keeper->owner;
    int *fds[] = {&keeper->pipes[0], &keeper->pipes[1], &keeper->pipes[2], &keeper->words_fd, &keeper->start_fd};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        lz_fd_clear(fds[i]);
    if (keeper->has_process && owner->ending.status < 0) {
        bool is_held =
            keeper->job.policy.on_escape == LZ_FREEZE && lz_cgroup_is_frozen(&owner->container->state.cgroup);
        owner->ending.status = SIGKILL;
        owner->ending.reason =
            is_held && owner->ending.reason == LZ_REASON_TIMEOUT ? LZ_REASON_ESCAPE : owner->ending.reason;
        if (!is_held && lz_fd_write_all(owner->init_fd, &(char){LZ_INIT_KILL}, 1)
            && lz_process_await(owner->init_fd, KILL_MS))
            hear_init(keeper, "");
    }
    lz_owner_reap(owner);
    return !keeper->has_process && !owner->emptied && !owner->unwatched
        && owner->ending.reason != LZ_REASON_SETUP_FAILED;
}
