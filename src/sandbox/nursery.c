/* The manager has threads, and so may not clone. To fork this small process is quicker than to start a program, too. */
#include "sandbox/keeper.h"

#include <signal.h>

/* Neither we nor an owner may hold the manager's output open. */
static bool let_go_of_stdio(int *orders_fd, GError **error) {
    *orders_fd = fcntl(*orders_fd, F_DUPFD_CLOEXEC, LZ_STREAMS);
    int null_fd = open("/dev/null", O_RDWR); /* NOLINT(android-cloexec-open) */
    for (int fd = STDIN_FILENO; fd < LZ_STREAMS; fd++)
        if (*orders_fd < 0 || dup2(null_fd, fd) < 0)
            return lz_fail(error, errno, "open '/dev/null'");
    return lz_fd_close_others(LZ_STREAMS, orders_fd, 1, error);
}

bool lz_nursery_serve(const char *root, const char *data, int orders_fd, GError **error) {
    if (!let_go_of_stdio(&orders_fd, error))
        return false;
    setsid(); /* Ctrl-C is for the manager. */
    (void) signal(SIGCHLD, SIG_IGN);
    for (;;) {
        char order[64] = "";
        lz_autofd int line_fd = -1;
        if (lz_fd_receive(orders_fd, order, sizeof order - 1, &line_fd) <= 0)
            return true;
        if (fork() != 0) /* If it has failed, the line's closing says so. */
            continue;
        close(orders_fd);
        (void) signal(SIGCHLD, SIG_DFL);
        if (*order == LZ_SWEEP)
            lz_lease_sweep(data);
        else
            lz_keeper_run(root, data, order + 1, *order == LZ_MAKE_WARM, line_fd);
        _exit(0);
    }
}
