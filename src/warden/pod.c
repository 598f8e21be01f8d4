/* A pod has one network, and so one proxy, which reports to the pause container's warden. That leads: it passes each
 * report on to the wardens of the other containers, since nothing tells for sure whose connection it was. */
#include "base/fd.h"
#include "warden/private.h"

#include <sys/epoll.h>
#include <sys/socket.h>

/* What a follower says. The leader answers the second by hanging up, once it has passed on all that there is. */
enum { STARTED = 's', LEAVING = 'l' };
enum { PATIENCE_MS = 2000 };

typedef struct {
    int fd;
    bool is_running;
} Follower;

static Follower *follower_at(const LzWatch *watch, guint index) {
    return &g_array_index(watch->followers, Follower, index);
}

bool lz_watch_lead(LzWatch *watch, int *fd) {
    int *poll_fd = &lz_watch_row(watch, LZ_WATCH_FOLLOWERS)->fd;
    struct timeval patience = {.tv_sec = PATIENCE_MS / 1000};
    if (lz_watch_row(watch, LZ_WATCH_PROXY)->fd < 0) /* The follower finds that out from our hanging up. */
        return true;
    if (!watch->followers) {
        watch->followers = g_array_new(false, false, sizeof(Follower));
        *poll_fd = epoll_create1(EPOLL_CLOEXEC);
    }
    if (setsockopt(*fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0
        || epoll_ctl(*poll_fd, EPOLL_CTL_ADD, *fd, &(struct epoll_event){.events = EPOLLIN}) < 0)
        return false;
    g_array_append_vals(watch->followers, &(Follower){g_steal_fd(fd), false}, 1);
    return true;
}

/* One that cannot be told is then taken to be gone. */
void lz_watch_pass_on(LzWatch *watch, const LzProxyReport *report) {
    for (guint i = 0; watch->followers && i < watch->followers->len; i++)
        if (!lz_fd_write_all(follower_at(watch, i)->fd, report, sizeof *report))
            shutdown(follower_at(watch, i)->fd, SHUT_RDWR);
}

static void dismiss(LzWatch *watch, guint index) {
    epoll_ctl(lz_watch_row(watch, LZ_WATCH_FOLLOWERS)->fd, EPOLL_CTL_DEL, follower_at(watch, index)->fd, NULL);
    close(follower_at(watch, index)->fd);
    g_array_remove_index_fast(watch->followers, index);
}

void lz_watch_dismiss_followers(LzWatch *watch) {
    while (watch->followers && watch->followers->len)
        dismiss(watch, 0);
}

/* A container that runs on without its warden must have no network, so then the whole pod has none. */
void lz_watch_hear_followers(LzWatch *watch) {
    for (guint i = 0; i < watch->followers->len; i++) {
        char word = 0;
        if (recv(follower_at(watch, i)->fd, &word, 1, MSG_DONTWAIT)
            < 0) /* After a reset, its last word is still to come. */
            continue;
        bool is_lost = !word && follower_at(watch, i)->is_running;
        follower_at(watch, i)->is_running = word == STARTED;
        if (word == LEAVING)
            lz_watch_drain_proxy(watch);
        if (is_lost)
            lz_watch_drop_proxy(watch);
        else if (word != STARTED && i < watch->followers->len) /* All are dismissed if the proxy has ended. */
            dismiss(watch, i);
        return;
    }
}

void lz_watch_greet_leader(LzWatch *watch) {
    if (watch->follows)
        lz_fd_write_all(lz_watch_row(watch, LZ_WATCH_PROXY)->fd, &(char){STARTED}, 1);
}

/* A container may end the moment that it is refused, with the report still on its way. */
void lz_watch_leave_leader(LzWatch *watch) {
    struct pollfd *leader = lz_watch_row(watch, LZ_WATCH_PROXY);
    int64_t deadline = g_get_monotonic_time() + PATIENCE_MS * G_TIME_SPAN_MILLISECOND;
    if (watch->follows && lz_fd_write_all(leader->fd, &(char){LEAVING}, 1))
        while (leader->fd >= 0 && g_get_monotonic_time() < deadline && poll(leader, 1, PATIENCE_MS) > 0)
            lz_watch_hear_proxy(watch);
}
