/* The warden's loop. Nobody reads its errors, so once it is ready it carries on through whatever fails. */
#include "warden/private.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "events/live.h"
#include "events/store.h"

#include <malloc.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

/* The kernel announces no full tmpfs, and to watch the counters would take inotify instances, of which root has few. */
#define LOOK_EVERY (G_TIME_SPAN_SECOND / 4)
#define TELL_EVERY (30 * G_TIME_SPAN_SECOND)

static LzWatch the_watch;

void lz_watch_poll_too(LzWatch *watch, int fd) {
    g_array_append_vals(watch->polled, &(struct pollfd){fd, POLLIN, 0}, 1);
}

/* Live sandboxes have consecutive host ids, and so take turns. */
static bool open_view(LzWatch *watch, GError **error) {
    const LzContainer *container = watch->container;
    return !lz_terms_have_view(watch->warden->terms, container->config)
        || lz_view_open(&watch->view, container->dir_fd, container->config->uid_map.items->host_id, &watch->limits,
                        error);
}

static void update_view(LzWatch *watch) {
    if (watch->view.cpu_count)
        lz_view_update_usage(&watch->view, &watch->container->state.cgroup, NULL);
}

bool lz_watch_open(LzGuard *guard, LzContainer *container, GError **error) {
    const LzWarden *warden = (LzWarden *) guard;
    LzWatch *watch = &the_watch;
    int fds[LZ_WATCH_FIXED];
    for (size_t i = 0; i < LZ_WATCH_FIXED; i++)
        fds[i] = i == LZ_WATCH_INIT ? container->pidfd : -1;
    *watch = (LzWatch){
        .warden = warden,
        .limits = warden->terms->policy.limits,
        .policy = &warden->terms->policy,
        .container = container,
        .polled = g_array_new(false, false, sizeof(struct pollfd)),
        .verdict_fd = -1,
        .workspace_fd = -1,
    };
    lz_watch_reset(watch);
    if (warden->owner && ((fds[LZ_WATCH_OWNER] = pidfd_open(warden->owner, 0)) < 0 || getppid() != warden->owner))
        return lz_fail(error, errno, "watch the sandbox's owner");
    /* Each process that is started in the container brings a listener. */
    bool opened = lz_fd_raise_limit(NULL, error) && open_view(watch, error)
        && lz_fd_listen(container->dir_fd, LZ_WARDEN_SOCKET, &fds[LZ_WATCH_SOCKET], error)
        && lz_store_open(warden->data, &watch->data_fd, error)
        && lz_store_put(watch->data_fd, &watch->verdict, &watch->verdict_fd, error)
        && lz_live_add(watch->data_fd, container->id, container->root, error);
    for (size_t i = 0; i < LZ_WATCH_FIXED; i++)
        lz_watch_poll_too(watch, fds[i]);
    return opened;
}

static void kill_all(LzWatch *watch, LzReason cause) {
    g_autoptr(GError) failure = NULL;
    if (!watch->cause && !watch->ended)
        watch->cause = cause;
    /* Every process at once: the others would run on until the first had died. The next look tries again. */
    lz_cgroup_signal(&watch->container->state.cgroup, SIGKILL, &failure);
    pidfd_send_signal(watch->container->pidfd, SIGKILL, NULL, 0);
}

/* It acts first, since to count may wait for a lock. For a pod, its other containers act. */
void lz_watch_escape(LzWatch *watch, const char *kind, const char *name) {
    bool acts = watch->policy->on_escape != LZ_REPORT
        && (watch->warden->terms->role != LZ_FOR_PAUSE || !g_str_equal(kind, "metadata"));
    if (acts && watch->policy->on_escape == LZ_FREEZE && !watch->cause)
        watch->froze = lz_cgroup_ask_freezer(&watch->container->state.cgroup, true, NULL);
    if (acts && !watch->froze)
        kill_all(watch, LZ_REASON_ESCAPE);
    lz_watch_count(watch, LZ_CALL_ESCAPE, kind, name);
}

void lz_watch_note_start(LzWatch *watch, int64_t asked_at) {
    if (watch->started)
        return;
    watch->started = g_get_monotonic_time();
    watch->verdict.started_at = lz_arena_keep(watch->arena, lz_log_timestamp());
    watch->unsaved = true;
    lz_watch_greet_leader(watch);
    bool is_measured = asked_at && !watch->policy->approval; /* A person's time is not ours. */
    lz_journal_start(watch->data_fd, &watch->verdict, is_measured ? watch->started - asked_at : -1, NULL);
}

static void note_end(LzWatch *watch) {
    if (watch->ended)
        return;
    watch->ended = g_get_monotonic_time();
    lz_watch_row(watch, LZ_WATCH_INIT)->fd = -1;
    if (!watch->container->state.own_pid_namespace) /* The others would be left without a deadline. */
        kill_all(watch, LZ_REASON_NONE);
}

void lz_watch_conclude(LzWatch *watch, const LzEnding *ending) {
    if (ending && ending->kind == LZ_END_COMMAND && !watch->cause && !watch->ended) {
        watch->ended = g_get_monotonic_time();
        watch->rests = true;
        update_view(watch);
    } else {
        note_end(watch);
        lz_watch_leave_leader(watch);
        shutdown(lz_watch_row(watch, LZ_WATCH_PROXY)->fd, SHUT_RDWR); /* What is queued can still be read. */
    }
    lz_watch_drain_proxy(watch);
    lz_watch_withdraw_questions(watch);
    lz_watch_look(watch);
    lz_watch_read_network_counters(watch);
    lz_watch_judge(watch, ending);
    lz_watch_tell_rest(watch, true);
    lz_watch_end_trial(watch);
    if (!watch->rests)
        lz_live_drop(watch->data_fd, watch->verdict.id);
    if (ending && ending->kind == LZ_END_UNUSED) {
        lz_store_drop(watch->data_fd, watch->verdict.id);
        return;
    }
    lz_store_put(watch->data_fd, &watch->verdict, &watch->verdict_fd, NULL);
    lz_journal_end(watch->data_fd, &watch->verdict, NULL);
}

/* One call from each, so that a flood holds up neither another process nor the deadline. */
static void answer_listeners(LzWatch *watch) {
    for (guint i = watch->polled->len; i-- > LZ_WATCH_FIXED;)
        if (lz_watch_row(watch, i)->revents & POLLIN) {
            lz_watch_answer(watch, lz_watch_row(watch, i)->fd);
        } else if (lz_watch_row(watch, i)->revents & POLLHUP) {
            close(lz_watch_row(watch, i)->fd);
            g_array_remove_index_fast(watch->polled, i);
        }
}

static int64_t deadline(const LzWatch *watch) {
    bool has_one = watch->started && !watch->ended && watch->warden->terms->role != LZ_FOR_PAUSE;
    return has_one ? watch->started + watch->limits.timeout + watch->grace : INT64_MAX;
}

static void keep_time(LzWatch *watch, int64_t *next_look) {
    int64_t now = g_get_monotonic_time();
    if (now < *next_look && (now < deadline(watch) || watch->cause))
        return;
    if (!watch->ended && (watch->cause || now >= deadline(watch))) {
        bool is_held = watch->froze && lz_cgroup_is_frozen(&watch->container->state.cgroup);
        kill_all(watch, is_held ? LZ_REASON_ESCAPE : LZ_REASON_TIMEOUT);
    }
    *next_look = now + LOOK_EVERY;
    if (watch->started || !watch->warden->owner)
        lz_watch_look(watch);
    update_view(watch);
    bool is_due = now > MAX(watch->started, watch->last_told) + TELL_EVERY;
    watch->last_told = is_due ? now : watch->last_told;
    if (is_due || !watch->unsaved)
        lz_watch_tell_rest(watch, is_due);
    if (watch->unsaved) {
        lz_watch_update_hint(watch, NULL, false); /* For whoever looks before the end. */
        watch->unsaved = !lz_store_put(watch->data_fd, &watch->verdict, &watch->verdict_fd, NULL);
    }
}

/* Its command is not to run on with nobody to answer to. */
static void outlive_owner(LzWatch *watch) {
    kill_all(watch, LZ_REASON_LOST);
    lz_process_await(watch->container->pidfd, 1000);
    lz_watch_conclude(watch, &(LzEnding){.reason = LZ_REASON_LOST, .status = -1});
}

void lz_watch_serve(LzGuard *guard) {
    LzWatch *watch = &the_watch;
    int64_t next_look = g_get_monotonic_time() + LOOK_EVERY;
    malloc_trim(0);
    while (watch->verdict.reason == LZ_REASON_NONE) {
        int64_t left = MIN(next_look, watch->cause ? INT64_MAX : deadline(watch)) - g_get_monotonic_time();
        bool is_idle = watch->warden->owner && !watch->started && !watch->cause && !watch->unsaved; /* As in a pool. */
        if (poll(lz_watch_row(watch, 0), watch->polled->len, is_idle ? -1 : (int) MAX(0, (left + 999) / 1000)) < 0)
            continue;
        answer_listeners(watch);
        if (lz_watch_row(watch, LZ_WATCH_INIT)->revents)
            note_end(watch);
        if (lz_watch_row(watch, LZ_WATCH_DIALLER)->revents)
            lz_watch_give_socket(watch);
        if (lz_watch_row(watch, LZ_WATCH_PROXY)->revents)
            lz_watch_hear_proxy(watch);
        if (lz_watch_row(watch, LZ_WATCH_FOLLOWERS)->revents)
            lz_watch_hear_followers(watch);
        lz_watch_attend_questions(watch);
        if (lz_watch_row(watch, LZ_WATCH_SOCKET)->revents)
            lz_watch_answer_request(watch);
        else if (lz_watch_row(watch, LZ_WATCH_OWNER)->revents)
            outlive_owner(watch);
        else if (watch->ended && !watch->warden->owner)
            lz_watch_conclude(watch, NULL);
        if (is_idle)
            next_look = g_get_monotonic_time() + LOOK_EVERY;
        if (watch->verdict.reason == LZ_REASON_NONE)
            keep_time(watch, &next_look);
    }
}
