/* The manager's life. lz_manager_serve(), at the end, is the whole story. */
#include "base/fd.h"
#include "base/log.h"
#include "events/breaker.h"
#include "events/live.h"
#include "events/store.h"
#include "api/admin.h"

#include <glib-unix.h>
#include <malloc.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>

enum { TICK_MS = 500, TICKS_PER_SAVE = 10, TICKS_PER_HOUR = 3600 * 1000 / TICK_MS };
#define LAST_WORDS (5 * G_TIME_SPAN_SECOND)

/* Two would take each other's sandboxes. */
static bool be_the_only_one(int data_fd, const char *data, GError **error) {
    int fd = openat(data_fd, "manager.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        || lz_fail(error, errno == EAGAIN ? 0 : errno, errno == EAGAIN ? "another manager is using '%s'" : "lock '%s'",
                   data);
}

static void reload_tokens(bool is_admin, const char *path) {
    static bool were_broken[2];
    g_autoptr(GError) mistake = NULL;
    if (path && !lz_tokens_load(is_admin, path, &mistake) && !were_broken[is_admin])
        lz_log_warning("%s; no token is valid until that is mended", mistake->message);
    were_broken[is_admin] = mistake;
}

static void forget_old(const LzManagerOptions *settings) {
    lz_ids_forget_old();
    lz_live_sweep(settings->data_fd);
    lz_breakers_sweep(settings->data_fd);
}

static gboolean tick(void *data) {
    static unsigned ticks;
    const LzManagerOptions *settings = data;
    if (ticks++ % TICKS_PER_HOUR == 0)
        forget_old(settings);
    reload_tokens(false, settings->callers.tokens);
    reload_tokens(true, settings->admins.tokens);
    ticks % TICKS_PER_SAVE ? lz_follow_read() : lz_follow_save();
    lz_feed_tick();
    lz_observer_tick(settings);
    lz_catalog_refresh();
    lz_admission_tick();
    lz_pool_refill_soon();
    if (!lz_http_count_busy())
        malloc_trim(0);
    return G_SOURCE_CONTINUE;
}

static gboolean on_signal(void *data) {
    lz_admission_close();
    return G_SOURCE_CONTINUE;
}

static void tell_systemd(const char *state) {
    lz_autofd int fd = -1;
    if (g_getenv("NOTIFY_SOCKET") && lz_fd_connect(g_getenv("NOTIFY_SOCKET"), SOCK_DGRAM, &fd, NULL))
        lz_fd_write_all(fd, state, strlen(state));
}

static gboolean is_silent(void *id, void *box, void *data) {
    return !((LzBox *) box)->is_ready;
}

static gboolean is_at_work(void *id, void *box, void *data) {
    const LzBox *each = box;
    return each->is_busy || each->is_spent || !lz_box_is_lasting(each);
}

static bool has_strangers(void) {
    return g_hash_table_find(lz_admission_boxes(), is_silent, NULL);
}

static bool has_work(void) {
    return lz_http_count_busy() || g_hash_table_find(lz_admission_boxes(), is_at_work, NULL);
}

static void loop_while(bool (*holds)(void), int64_t longest) {
    for (int64_t deadline = g_get_monotonic_time() + longest; holds() && g_get_monotonic_time() < deadline;)
        g_main_context_iteration(NULL, true);
}

static void cancel_all(void *id, void *data, void *unused) {
    LzBox *box = data;
    while (box->tasks.length > box->is_busy)
        lz_box_cancel(g_queue_peek_tail(&box->tasks));
    LzTask *running = box->is_busy ? g_queue_peek_head(&box->tasks) : NULL;
    if (running) {
        running->hint = "the manager was stopped before the command had ended; it may have done part of its work";
        lz_box_cancel(running);
    }
}

/* Lasting sandboxes stay, for the next manager. */
static void stop(const LzManagerOptions *settings) {
    g_autoptr(GList) stocks = lz_catalog_list();
    tell_systemd("STOPPING=1");
    lz_desk_close();
    lz_feed_close();
    for (const GList *each = stocks; each; each = each->next)
        lz_pool_drop(each->data);
    loop_while(has_work, settings->grace);
    g_hash_table_foreach(lz_admission_boxes(), cancel_all, NULL);
    loop_while(has_work, LAST_WORDS);
    lz_follow_save();
}

static bool open_all(LzManagerOptions *settings, GError **error) {
    /* clang-format off */
    bool opened = lz_fd_raise_limit(NULL, error)
        && lz_store_open(settings->data, &settings->data_fd, error)
        && be_the_only_one(settings->data_fd, settings->data, error)
        && lz_ids_open(settings->data, error)
        && lz_admission_open(settings, error)
        && lz_catalog_open(settings->policies, error)
        && lz_observer_switch(settings, settings->observes, error); /* Before any sandbox, so that it misses none. */
    /* clang-format on */
    if (!opened)
        return false;
    lz_node_open(settings->data_fd);
    lz_follow_open(settings->data_fd);
    lz_boxes_sweep();
    lz_lasting_adopt_all(settings->root, settings->data);
    g_timeout_add(TICK_MS, tick, settings);
    loop_while(has_strangers, LAST_WORDS);
    return lz_http_open(settings, error) && lz_desk_open(settings->data_fd, error);
}

static void announce(const char *whom, const LzSide *side) {
    lz_log_notice("serving %son %s%s%s", whom, side->socket, side->listen ? " and " : "",
                  side->listen ? side->listen : "");
}

bool lz_manager_serve(LzManagerOptions *settings, GError **error) {
    g_unix_signal_add(SIGTERM, on_signal, NULL);
    g_unix_signal_add(SIGINT, on_signal, NULL);
    bool opened = open_all(settings, error);
    if (opened) {
        announce("", &settings->callers);
        announce("admins ", &settings->admins);
        tell_systemd("READY=1");
        while (!lz_admission_is_closed())
            g_main_context_iteration(NULL, true);
        stop(settings);
    }
    lz_observer_switch(settings, false, NULL);
    lz_doors_remove();
    return opened;
}
