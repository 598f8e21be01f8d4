/* The owner's life under the manager. It keeps every deadline itself, so none depends on the manager's being there. */
#include "sandbox/keeper.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "sandbox/layout.h"
#include "sandbox/terms.h"

#include <string.h>
#include <sys/socket.h>

/* With a manager that has stalled, or a pipe that the command has passed to another sandbox. */
enum { PATIENCE_SECONDS = 5 };

static void take_line(LzKeeper *keeper, int fd) {
    keeper->order.caller_fd = fd;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = PATIENCE_SECONDS}, sizeof(struct timeval));
}

static bool is_lasting(const LzKeeper *keeper) {
    return keeper->created_at;
}

static void show_card(const LzKeeper *keeper) {
    const LzCgroup *cgroup = &keeper->owner.container->state.cgroup;
    g_autofree char *card = lz_card_format(&(LzCard){
        keeper->order.id, keeper->job.policy.name, keeper->agent, keeper->created_at, keeper->job.policy.limits,
        lz_cgroup_memory_in_use(cgroup), lz_cgroup_pids_in_use(cgroup), keeper->inputs});
    lz_owner_say(&keeper->owner, LZ_SAY_CARD, card, -1);
}

static bool report(const LzKeeper *keeper, bool done, GError **error) {
    int code = done ? 0 : (*error)->code;
    int kind = code == LZ_ERRAND_FULL ? LZ_SAY_FULL : code == LZ_ERRAND_UNFIT ? LZ_SAY_UNFIT : LZ_SAY_ERROR;
    if (!done)
        lz_owner_say(&keeper->owner, (char) kind, (*error)->message, -1);
    g_clear_error(error);
    return done;
}

static void say_verdict(const LzKeeper *keeper) {
    g_autofree char *verdict = lz_verdict_format(&keeper->owner.verdict);
    lz_owner_say(&keeper->owner, LZ_SAY_VERDICT, verdict, -1);
}

/* A sandbox from a pool was made with the policy's own limits. */
static bool tighten(LzKeeper *keeper, const LzLimits *asked, GError **error) {
    LzOwner *owner = &keeper->owner;
    LzLimits *limits = &keeper->job.policy.limits, before = *limits;
    if (!lz_limits_tighten(limits, asked, error))
        return false;
    owner->terms.policy.limits = *limits;
    LzResources resources = {0};
    return (limits->memory == before.memory && limits->pids == before.pids && limits->millicpus == before.millicpus)
        || (lz_terms_cap_resources(owner->container->arena, &owner->terms, &resources, error)
            && lz_runtime_update(owner->container, &resources, error));
}

static bool keep(LzKeeper *keeper, const LzErrand *errand, GError **error) {
    LzContainer *container = keeper->owner.container;
    LZ_EACH (variable, errand->env)
        lz_list_append(container->arena, keeper->job.policy.env, *variable);
    keeper->created_at = lz_arena_keep(container->arena, lz_log_timestamp());
    keeper->end_of_life = g_get_monotonic_time() + keeper->job.policy.limits.lifetime;
    if (!errand->tied && !lz_fd_listen(container->dir_fd, LZ_OWNER_SOCKET, &keeper->listener, error))
        return false;
    show_card(keeper);
    return true;
}

static bool claim(LzKeeper *keeper, const LzErrand *errand, GError **error) {
    keeper->used = true;
    keeper->agent = keeper->owner.verdict.agent = errand->agent;
    return tighten(keeper, &errand->limits, error) && (!errand->keeps || keep(keeper, errand, error));
}

static bool run_to_end(LzKeeper *keeper, const LzErrand *errand, GError **error) {
    LzOwner *owner = &keeper->owner;
    LzBeginning beginning = {keeper->job.policy.limits, keeper->pooled, is_lasting(keeper), ""};
    g_strlcpy(beginning.agent, keeper->agent ? keeper->agent : "", sizeof beginning.agent);
    if (!lz_limits_tighten(&beginning.limits, &errand->limits, error)
        || !lz_warden_begin(owner->container, &beginning, error))
        return false;
    int64_t deadline = MIN(g_get_monotonic_time() + beginning.limits.timeout, keeper->end_of_life);
    return lz_keeper_run_command(keeper, errand, is_lasting(keeper) ? deadline : INT64_MAX, error);
}

/* To kill the processes is much quicker than to end the sandbox. But a proxy passes on the last bytes only then. */
static bool clear_up(LzKeeper *keeper) {
    LzOwner *owner = &keeper->owner;
    g_autoptr(GError) error = NULL;
    bool is_spent = g_get_monotonic_time() >= keeper->end_of_life;
    bool swept = lz_keeper_end_command(keeper) && (is_lasting(keeper) || !owner->proxy);
    bool goes_on = swept && is_lasting(keeper) && !is_spent;
    owner->ending.kind = goes_on ? LZ_END_COMMAND : is_spent ? LZ_END_LIFETIME : LZ_END_ALL;
    return swept || report(keeper, lz_owner_empty(owner, &error), &error);
}

/* Returns whether the sandbox takes another errand. */
static bool run(LzKeeper *keeper, const LzErrand *errand) {
    LzOwner *owner = &keeper->owner;
    g_autoptr(GError) error = NULL;
    if (!run_to_end(keeper, errand, &error))
        lz_owner_fail(owner, &error);
    if (clear_up(keeper))
        report(keeper, lz_files_offer(&owner->workspace, errand, keeper->order.caller_fd, &error), &error);

    owner->awaits_drain = owner->awaits_drain && lz_process_await(keeper->order.caller_fd, PATIENCE_SECONDS * 1000);
    lz_owner_conclude(owner);
    say_verdict(keeper);
    uint32_t reason = owner->verdict.reason;
    keeper->concluded = owner->ending.kind != LZ_END_COMMAND || reason == LZ_REASON_ESCAPE || reason == LZ_REASON_LOST;
    owner->verdict = owner->warden.verdict;
    owner->ending = (LzEnding){.status = -1};

    return !keeper->concluded;
}

/* What a later errand needs is freed with it, so that a lasting sandbox does not grow. */
static bool do_errand(LzKeeper *keeper, int fd) {
    LzOwner *owner = &keeper->owner;
    g_autoptr(GError) error = NULL;
    g_autoptr(LzArena) passing = keeper->used ? lz_arena_new() : NULL;
    LzArena *lasting = owner->container->arena;
    LzErrand errand;
    lz_owner_say(owner, LZ_SAY_TAKEN, "", -1);
    owner->container->arena = passing ? passing : lasting;
    bool ready = report(keeper,
                        lz_errand_unpack(owner->container->arena, fd, &errand, &error)
                            && (keeper->used || claim(keeper, &errand, &error))
                            && lz_files_unpack(&owner->workspace, &errand, fd, &error),
                        &error);
    LZ_EACH (file, errand.files)
        keeper->inputs += (int64_t) file->size;
    bool goes_on = is_lasting(keeper) && (ready || !errand.keeps);
    if (ready && errand.command.count)
        goes_on = run(keeper, &errand);
    else if (ready)
        report(keeper, lz_files_offer(&owner->workspace, &errand, keeper->order.caller_fd, &error), &error);
    owner->container->arena = lasting;
    lz_owner_say(owner, LZ_SAY_DONE, goes_on ? "" : LZ_LAST, -1);
    return goes_on;
}

/* Returns whether to go on. Words that came too late for their command are passed over. */
static bool hear_line(LzKeeper *keeper, int64_t *last_use) {
    char kind = 0;
    lz_autofd int fd = -1;
    if (lz_fd_receive(keeper->order.caller_fd, &kind, 1, &fd) <= 0) {
        lz_fd_clear(&keeper->order.caller_fd);
        return keeper->listener >= 0;
    }
    if (kind != LZ_SAY_ERRAND)
        return kind != LZ_SAY_REMOVE;
    bool goes_on = do_errand(keeper, fd);
    *last_use = g_get_monotonic_time();
    return goes_on;
}

static void serve(LzKeeper *keeper) {
    LzOwner *owner = &keeper->owner;
    int *line_fd = &keeper->order.caller_fd;
    int64_t last_use = 0;
    for (bool goes_on = true; goes_on && !owner->emptied && !owner->unwatched;) {
        int64_t deadline =
            is_lasting(keeper) ? MIN(last_use + keeper->job.policy.limits.idle, keeper->end_of_life) : INT64_MAX;
        int64_t left = (deadline - g_get_monotonic_time()) / 1000;
        struct pollfd entries[] = {{owner->children_fd, POLLIN, 0},
                                   {*line_fd >= 0 ? *line_fd : keeper->listener, POLLIN, 0},
                                   {owner->init_fd, POLLIN, 0}};
        if (left < 0) {
            owner->ending = (LzEnding){LZ_REASON_TIMEOUT, -1,
                                       .kind = deadline == keeper->end_of_life ? LZ_END_LIFETIME : LZ_END_IDLE};
            return;
        }
        poll(entries, G_N_ELEMENTS(entries), (int) MIN(left + 1, INT_MAX));
        if (entries[2].revents) /* It has ended, or the process that was waiting has. */
            return;
        if (entries[0].revents)
            lz_owner_reap(owner);
        else if (entries[1].revents && *line_fd >= 0)
            goes_on = hear_line(keeper, &last_use);
        else if (entries[1].revents) {
            take_line(keeper, accept4(keeper->listener, NULL, NULL, SOCK_CLOEXEC));
            show_card(keeper);
        }
    }
}

static bool read_policy(LzArena *arena, int line_fd, LzPolicy *out, GError **error) {
    lz_autofd int fd = -1;
    LzTerms terms;
    lz_fd_receive(line_fd, &(char){0}, 1, &fd);
    g_autofree char *text = lz_file_read_fd(fd, "the policy", NULL, error);
    if (!text || !lz_terms_parse(arena, text, &terms, error))
        return false;
    *out = terms.policy;
    return true;
}

static bool make(LzKeeper *keeper, GError **error) {
    const LzPolicyRoot *root = &keeper->job.policy.root;
    keeper->order.tree = root->dir;
    /* clang-format off */
    return (!root->image || lz_image_prepare(keeper->owner.container->arena, keeper->job.data, root->image, &keeper->order, error))
        && lz_owner_make(&keeper->owner, error)
        && (!keeper->pooled || lz_keeper_prepare_command(keeper, error));
    /* clang-format on */
}

/* The caller is given a moment to pass the verdict on first, since the removal keeps a CPU busy. */
static void dismantle(LzKeeper *keeper) {
    enum { HEAD_START_MS = 50 };
    LzOwner *owner = &keeper->owner;
    g_autoptr(GError) error = NULL;
    poll(&(struct pollfd){keeper->order.caller_fd, POLLRDHUP, 0}, 1, keeper->concluded ? HEAD_START_MS : 0);
    if (owner->created)
        report(keeper, lz_owner_empty(owner, &error), &error);
    if (!keeper->concluded && (owner->created || !keeper->pooled)) {

        owner->ending.status = -1; /* It was no command's. */
        owner->ending.kind = keeper->pooled && !keeper->used ? LZ_END_UNUSED : owner->ending.kind;
        lz_owner_conclude(owner);
    }
    if (!keeper->used && owner->ending.reason == LZ_REASON_SETUP_FAILED)
        say_verdict(keeper);
    report(keeper, lz_owner_remove(owner, &error), &error);
}

void lz_keeper_run(const char *root, const char *data, const char *id, bool pooled, int line_fd) {
    g_autoptr(GError) error = NULL;
    LzKeeper keeper = {
        .job = {.root = root, .data = data, .result_fd = -1},
        .order = {.id = id, .stdio = {-1, -1, -1}},
        .listener = -1,
        .end_of_life = INT64_MAX,
        .pooled = pooled,
        .pipes = {-1, -1, -1},
        .words_fd = -1,
        .start_fd = -1,
    };
    take_line(&keeper, line_fd);
    bool has_policy = read_policy(lz_arena_new(), line_fd, &keeper.job.policy, &error);
    keeper.owner = lz_owner_new(&keeper.job, &keeper.order);
    keeper.owner.delegates = true;
    if (has_policy && make(&keeper, &error)) {
        show_card(&keeper);
        serve(&keeper);
    } else {
        lz_owner_say(&keeper.owner, LZ_SAY_ERROR, error->message, -1);
        lz_owner_fail(&keeper.owner, &error);
    }
    dismantle(&keeper);
}
