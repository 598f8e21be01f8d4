/* The manager's life. lz_manager_serve(), at the end, is the whole story. */
#include "api/serve.h"

#include "api/admin.h"
#include "api/execution.h"
#include "base/fd.h"
#include "base/log.h"
#include "daemon/oversight.h"
#include "events/breaker.h"
#include "events/live.h"
#include "events/store.h"

#include <glib-unix.h>
#include <malloc.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>

enum { TICK_MS = 500, TICKS_PER_SAVE = 10, TICKS_PER_HOUR = 3600 * 1000 / TICK_MS };
#define TIME_FOR_CANCELLED (5 * G_TIME_SPAN_SECOND)

static int stop_fd = -1;

/* Two would take each other's sandboxes. */
static bool be_the_only_one(int data_fd, const char *data, GError **error) {
    int fd = openat(data_fd, "manager.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EAGAIN)
        return lz_fail(error, 0, "another manager is using '%s'", data);
    return lz_fail(error, errno, "lock '%s'", data);
}

static void reload_tokens(bool is_admin, const char *path) {
    static bool were_broken[2];
    g_autoptr(GError) mistake = NULL;
    if (path && !lz_tokens_load(is_admin, path, &mistake) && !were_broken[is_admin])
        lz_log_warning("%s; no token is valid until that is mended", mistake->message);
    were_broken[is_admin] = mistake;
}

static void forget_old(int data_fd) {
    lz_ids_forget_old();
    lz_live_sweep(data_fd);
    lz_breakers_sweep(data_fd);
}

static gboolean tick(void *data) {
    static unsigned ticks;
    const LzManagerOptions *options = data;
    if (ticks++ % TICKS_PER_HOUR == 0)
        forget_old(options->daemon.data_fd);
    reload_tokens(false, options->api.callers.tokens);
    reload_tokens(true, options->api.admins.tokens);
    if (ticks % TICKS_PER_SAVE == 0)
        lz_follow_save();
    else
        lz_follow_read();
    lz_feed_tick();
    lz_observer_tick();
    lz_daemon_tick();
    if (!lz_http_count_busy())
        malloc_trim(0);
    return G_SOURCE_CONTINUE;
}

static void on_signal(int number) {
    int saved = errno;
    if (number != SIGPIPE)
        eventfd_write(stop_fd, 1);
    errno = saved;
}

static gboolean on_stop(int fd, GIOCondition condition, void *unused) {
    lz_daemon_close();
    return G_SOURCE_REMOVE;
}

/* With a handler, since what we start would inherit a signal that is blocked or ignored. */
static bool catch_signals(GError **error) {
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return (stop_fd >= 0 && sigaction(SIGTERM, &action, NULL) == 0 && sigaction(SIGINT, &action, NULL) == 0
            && sigaction(SIGPIPE, &action, NULL) == 0)
        || lz_fail(error, errno, "catch signals");
}

static void tell_systemd(const char *state) {
    lz_autofd int fd = -1;
    if (g_getenv("NOTIFY_SOCKET") && lz_fd_connect(g_getenv("NOTIFY_SOCKET"), SOCK_DGRAM, &fd, NULL))
        lz_fd_write_all(fd, state, strlen(state));
}

static void finish_work(int64_t longest) {
    int64_t deadline = g_get_monotonic_time() + longest;
    while ((lz_http_count_busy() || lz_daemon_has_work()) && g_get_monotonic_time() < deadline)
        g_main_context_iteration(NULL, true);
}

/* Lasting sandboxes stay, for the next manager. */
static void stop(int64_t grace) {
    tell_systemd("STOPPING=1");
    lz_approvals_close();
    lz_feed_close();
    finish_work(grace);
    lz_daemon_cancel_all();
    finish_work(TIME_FOR_CANCELLED);
    lz_follow_save();
}

static bool open_all(LzManagerOptions *options, GError **error) {
    LzDaemonOptions *daemon = &options->daemon;
    lz_observer_open(daemon->root, daemon->data, lz_feed_publish);
    /* clang-format off */
    bool opened = catch_signals(error)
        && lz_fd_raise_limit(NULL, error)
        && lz_store_open(daemon->data, &daemon->data_fd, error)
        && be_the_only_one(daemon->data_fd, daemon->data, error)
        && lz_ids_open(daemon->data, error)
        && lz_observer_switch(options->observes, error) /* Before any sandbox, so that it misses none. */
        && lz_daemon_open(daemon, error);
    /* clang-format on */
    if (!opened)
        return false;
    lz_follow_open(daemon->data_fd, lz_feed_publish);
    lz_admin_open(daemon->data, daemon->data_fd);
    g_timeout_add(TICK_MS, tick, options);
    g_unix_fd_add(stop_fd, G_IO_IN, on_stop, NULL);
    return lz_listeners_open(&options->api, error) && lz_approvals_open(daemon->data_fd, lz_feed_publish, error);
}

static void announce(const char *whom, const LzSide *side) {
    lz_log_notice("serving %son %s%s%s", whom, side->socket, side->listen ? " and " : "",
                  side->listen ? side->listen : "");
}

bool lz_manager_serve(LzManagerOptions *options, GError **error) {
    bool opened = open_all(options, error);
    if (opened) {
        announce("", &options->api.callers);
        announce("admins ", &options->api.admins);
        tell_systemd("READY=1");
        while (!lz_daemon_is_closed())
            g_main_context_iteration(NULL, true);
        stop(options->grace);
    }
    lz_observer_switch(false, NULL);
    lz_listeners_remove();
    return opened;
}
