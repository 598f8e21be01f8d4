/* The process lazaret-warden: a watch, the container's deadline, and its end. */
#include "warden/private.h"
#include "warden/requests.h"

static LzWatch *the_watch;
static int64_t asked_at;

static gboolean enforce_deadline(void *data) {
    LzWatch *watch = data;
    lz_watch_kill(watch, lz_watch_is_frozen(watch) ? LZ_REASON_ESCAPE : LZ_REASON_TIMEOUT);
    return G_SOURCE_REMOVE;
}

static gboolean dispatch_timer(GSource *source, GSourceFunc callback, void *data) {
    return callback(data);
}

/* g_timeout_add() cannot wait for more than 49 days. */
static void set_deadline(LzWatch *watch) {
    static GSourceFuncs timer = {.dispatch = dispatch_timer};
    g_autoptr(GSource) source = g_source_new(&timer, sizeof(GSource));
    g_source_set_ready_time(source, watch->own->started + watch->own->limits.timeout);
    g_source_set_callback(source, enforce_deadline, watch, NULL);
    g_source_attach(source, NULL);
}

/* An exec asks too, since it may come before the start. */
static void start(LzWatch *watch) {
    if (watch->own->state != LZ_RUN_NEW)
        return;
    lz_watch_greet_leader(watch);
    lz_run_start(watch->own, NULL, asked_at);
    if (watch->terms->role != LZ_FOR_PAUSE)
        set_deadline(watch);
}

static gboolean end(int pidfd, GIOCondition condition, void *data) {
    LzWatch *watch = data;
    if (!watch->container->state.own_pid_namespace) /* The others would be left without a deadline. */
        lz_watch_kill(watch, LZ_REASON_NONE);
    lz_run_conclude(watch->own, &(LzEnding){.status = -1});
    return G_SOURCE_REMOVE;
}

static bool open_watch(LzGuard *guard, LzContainer *container, GError **error) {
    const LzWarden *warden = (LzWarden *) guard;
    asked_at = warden->asked_at;
    the_watch = lz_watch_new(warden->terms, warden->data, &warden->verdict);
    the_watch->guard.own_filter = guard->own_filter;
    the_watch->on_start = start;
    return lz_watch_open(&the_watch->guard, container, error);
}

static void serve(LzGuard *guard) {
    g_unix_fd_add(the_watch->container->pidfd, G_IO_IN, end, the_watch);
    while (the_watch->own->state != LZ_RUN_CONCLUDED)
        g_main_context_iteration(NULL, true);
}

static bool hand_over(LzGuard *guard, const LzContainer *container, LzGuardFd kind, int fd, GError **error) {
    LzWardenRequest request = {.kind = kind == LZ_GUARD_LISTENER ? LZ_ASK_LISTENER : LZ_ASK_WORKSPACE};
    return lz_warden_ask(container, &request, fd, error);
}

LzWarden lz_warden_new(const LzTerms *terms, const char *data, const LzVerdict *verdict) {
    static const int64_t alone = 1;
    LzResources limits = {.cpu = {.quota = 10000, .period = 100000}, .memory.limit = 64 << 20, .pids_limit = &alone};
    return (LzWarden){
        .guard = {.name = "lazaret-warden", .limits = limits, .open = open_watch, .serve = serve, .take = hand_over},
        .terms = terms,
        .data = data,
        .verdict = verdict ? *verdict : (LzVerdict){0},
        .asked_at = g_get_monotonic_time(),
    };
}
