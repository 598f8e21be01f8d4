#include "runtime/gate.h"
#include "base/fd.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#define GATE "exec.fifo"

bool lz_gate_make(int dir_fd, int *out_fd, GError **error) {
    /* For writing too, or it would read an end of file whenever someone had looked. */
    *out_fd = mkfifoat(dir_fd, GATE, 0600) < 0 ? -1 : openat(dir_fd, GATE, O_RDWR | O_CLOEXEC);
    return *out_fd >= 0 || lz_fail(error, errno, "make '%s'", GATE);
}

bool lz_gate_is_closed(int dir_fd) {
    lz_autofd int fd = openat(dir_fd, GATE, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 || (errno != ENXIO && errno != ENOENT); /* In doubt, let lz_gate_open() find the cause. */
}

bool lz_gate_open(int dir_fd, GError **error) {
    lz_autofd int fd = openat(dir_fd, GATE, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    struct pollfd no_reader = {.fd = fd};
    if (fd < 0 || write(fd, "", 1) < 0 || TEMP_FAILURE_RETRY(poll(&no_reader, 1, -1)) < 0)
        return errno == ENXIO || errno == EPIPE ? lz_fail(error, 0, "cannot start a container that has stopped")
                                                : lz_fail(error, errno, "start the container");
    /* Our fd has kept whatever is left in the FIFO: nothing, our own byte, or the process's last words. */
    char left[PIPE_BUF + 1] = "";
    lz_autofd int reader = openat(dir_fd, GATE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (reader < 0 || read(reader, left, PIPE_BUF) < 0)
        return errno == EAGAIN || errno == ENOENT || lz_fail(error, errno, "find whether the container has started");
    const char *words = *left ? left : left + 1;
    return lz_fail(error, 0, "%s", *words ? words : "cannot start a container that has stopped");
}

bool lz_gate_wait(int fd, GError **error) {
    char byte = 0;
    return TEMP_FAILURE_RETRY(read(fd, &byte, 1)) == 1 || lz_fail(error, errno, "wait for start");
}

void lz_gate_report(int fd, const GError *error) {
    lz_fd_write_all(fd, error->message, MIN(strlen(error->message), PIPE_BUF));
}
