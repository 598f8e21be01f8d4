/* Our stdio is shared with other processes, which O_NONBLOCK would break. Nor may we block on it, since the connection
 * and the signals must be served. So a timer interrupts a call that takes long. This works for every kind of file. */
#include "client/streams.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_NS = 10 * 1000 * 1000 };

static timer_t timer;

static void on_timer(int signal) {
}

bool lz_brief_io_prepare(GError **error) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    struct sigaction without_restart = {.sa_handler = on_timer};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    return (sigaction(SIGRTMIN, &without_restart, NULL) == 0 && sigprocmask(SIG_UNBLOCK, &set, NULL) == 0
            && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        || lz_fail(error, errno, "make a timer");
}

/* It repeats, in case it first fires before the call has begun. */
static void start_timer(void) {
    timer_settime(timer, 0, &(struct itimerspec){{0, PATIENCE_NS}, {0, PATIENCE_NS}}, NULL);
}

static ssize_t stop_timer(ssize_t result) {
    int cause = errno == EINTR ? EAGAIN : errno;
    timer_settime(timer, 0, &(struct itimerspec){0}, NULL);
    errno = cause;
    return result;
}

ssize_t lz_brief_read(int fd, void *data, size_t size) {
    start_timer();
    return stop_timer(read(fd, data, size));
}

ssize_t lz_brief_write(int fd, const void *data, size_t size) {
    start_timer();
    return stop_timer(write(fd, data, size));
}
