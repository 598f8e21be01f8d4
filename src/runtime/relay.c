#include "runtime/relay.h"
#include "base/fd.h"

#include <string.h>
#include <sys/ioctl.h>

enum { MAX_LAST_READS = 256 }; /* Far more than a terminal holds, and an end if some survivor keeps writing. */

void lz_relay_resize(const LzRelay *relay) {
    struct winsize size;
    for (int fd = STDIN_FILENO; relay->master >= 0 && fd <= STDERR_FILENO; fd++)
        if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && ioctl(relay->master, TIOCSWINSZ, &size) == 0)
            return;
}

bool lz_relay_prepare(int master, GError **error) {
    struct termios inner;
    if (tcgetattr(master, &inner) < 0)
        return lz_fail(error, errno, "read the terminal's settings");
    inner.c_oflag &= ~(tcflag_t) ONLCR; /* Our own terminal adds the returns, and a file is better without. */
    if (tcsetattr(master, TCSANOW, &inner) < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0)
        return lz_fail(error, errno, "set up the terminal");
    lz_relay_resize(&(LzRelay){.master = master});
    return true;
}

void lz_relay_start(LzRelay *relay, int master) {
    *relay = (LzRelay){.master = master};
    if (master < 0 || tcgetattr(STDIN_FILENO, &relay->saved) < 0)
        return;
    struct termios raw = relay->saved;
    cfmakeraw(&raw);
    raw.c_oflag = relay->saved.c_oflag;
    relay->made_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

int lz_relay_watch(const LzRelay *relay, struct pollfd entries[2]) {
    bool open = relay->master >= 0 && !relay->output_ended;
    entries[0] = (struct pollfd){open && !relay->input_ended && !relay->typed_size ? STDIN_FILENO : -1, POLLIN, 0};
    entries[1] = (struct pollfd){open ? relay->master : -1, (short) (POLLIN | (relay->typed_size ? POLLOUT : 0)), 0};
    return open && relay->input_ended && !relay->typed_size ? relay->end_pause_ms : -1;
}

static bool copy_output(LzRelay *relay) {
    char text[4096];
    ssize_t size = read(relay->master, text, sizeof text);
    relay->output_ended = size == 0 || (size < 0 && errno != EAGAIN);
    if (size > 0) /* If nobody reads it, it is dropped: the workload must not hang for that. */
        lz_fd_write_all(STDOUT_FILENO, text, (size_t) size);
    return size > 0;
}

static void read_input(LzRelay *relay) {
    ssize_t size = read(STDIN_FILENO, relay->typed, sizeof relay->typed);
    relay->input_ended = size == 0 || (size < 0 && errno != EAGAIN);
    relay->typed_size = (size_t) MAX(size, 0);
}

/* A terminal has no lasting end of input, and a shell that switches to line editing loses one typed before. */
static void type_end(LzRelay *relay) {
    relay->typed[relay->typed_size++] = CEOF;
    relay->end_pause_ms = CLAMP(2 * relay->end_pause_ms, 100, 10000);
}

void lz_relay_pump(LzRelay *relay, const struct pollfd entries[2], bool timed_out) {
    if (entries[0].revents)
        read_input(relay);
    if (timed_out)
        type_end(relay);
    ssize_t taken = entries[1].revents & POLLOUT ? write(relay->master, relay->typed, relay->typed_size) : 0;
    if (taken > 0)
        memmove(relay->typed, relay->typed + taken, relay->typed_size -= (size_t) taken);
    if (entries[1].revents & ~POLLOUT)
        copy_output(relay);
}

void lz_relay_finish(LzRelay *relay) {
    for (int reads = 0; relay->master >= 0 && reads < MAX_LAST_READS && copy_output(relay);)
        reads++;
    if (relay->made_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &relay->saved);
}
