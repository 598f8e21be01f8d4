#include "client/streams.h"

#include <sys/ioctl.h>
#include <unistd.h>

LzSize lz_terminal_size(void) {
    struct winsize size;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
            return (LzSize){size.ws_row, size.ws_col};
    return (LzSize){24, 80};
}

void lz_terminal_make_raw(LzTerminal *terminal) {
    if (terminal->is_raw || tcgetattr(STDIN_FILENO, &terminal->saved) < 0)
        return;
    struct termios raw = terminal->saved;
    cfmakeraw(&raw);
    terminal->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

void lz_terminal_restore(LzTerminal *terminal) {
    if (terminal->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal->saved);
    terminal->is_raw = false;
}
