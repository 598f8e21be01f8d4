/* A process's pipes, or its terminal. */
#include "base/fd.h"
#include "init/guest.h"
#include "init/init.h"
#include "init/process.h"

#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

/* Anyone may open it, as /dev/stdout needs. No name leads to one. */
static bool make_pipe(const LzInit *init, int *out_reader, int *out_writer, GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return lz_fail(error, errno, "make a pipe");
    *out_reader = ends[0];
    *out_writer = ends[1];
    if (init->is_guest)
        return lz_guest_give_to_user(ends[0], error);
    return fchmod(ends[0], 0666) == 0 || lz_fail(error, errno, "open up a pipe");
}

static void on_input_closed(void *data) {
    const LzInitProcess *process = data;
    lz_connection_send_number(process->init->supervisor, LZ_CLOSE, process->sender.channel, LZ_INPUT);
}

/* creditor is NULL for a pipe that needs no credit. */
static bool pipe_in(LzInitProcess *process, int *its_fd, LzConnection *creditor, LzSink **out, GError **error) {
    lz_autofd int fd = -1;
    if (*its_fd >= 0)
        return true;
    if (!make_pipe(process->init, its_fd, &fd, error))
        return false;
    *out = lz_sink_new(g_steal_fd(&fd), creditor, process->sender.channel, creditor ? on_input_closed : NULL, process);
    return true;
}

static bool pipe_out(LzInitProcess *process, int *its_fd, LzMessageType type, GError **error) {
    lz_autofd int fd = -1;
    if (*its_fd >= 0)
        return true;
    if (!make_pipe(process->init, &fd, its_fd, error))
        return false;
    lz_init_open_output(process, g_steal_fd(&fd), type);
    return true;
}

static bool duplicate(int fd, int *out_fd, GError **error) {
    *out_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *out_fd >= 0 || lz_fail(error, errno, "duplicate an fd");
}

static bool open_driver_socket(LzInitProcess *process, int fds[LZ_PROCESS_FDS], GError **error) {
    lz_autofd int input_fd = -1, output_fd = -1;
    if ((fds[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0)
        return lz_fail(error, errno, "open '/dev/null'");
    if (!lz_fd_stream_pair(&input_fd, &fds[LZ_ARGUMENTS_FD], error) || !duplicate(input_fd, &output_fd, error))
        return false;
    process->input = lz_sink_new(g_steal_fd(&input_fd), process->init->supervisor, process->sender.channel, NULL, NULL);
    lz_init_open_output(process, g_steal_fd(&output_fd), LZ_RESULTS);
    return true;
}

static bool open_pipes(LzInitProcess *process, const LzStart *request, int fds[LZ_PROCESS_FDS], GError **error) {
    return (!request->is_interpreter || open_driver_socket(process, fds, error))
        && pipe_in(process, &fds[STDIN_FILENO], process->init->supervisor, &process->input, error)
        && pipe_out(process, &fds[STDOUT_FILENO], LZ_STDOUT, error)
        && (!request->merge_stderr || duplicate(fds[STDOUT_FILENO], &fds[STDERR_FILENO], error))
        && pipe_out(process, &fds[STDERR_FILENO], LZ_STDERR, error)
        && (!request->awaits_arguments || pipe_in(process, &fds[LZ_ARGUMENTS_FD], NULL, &process->arguments, error));
}

/* As the user, whose terminal it then is. Our own uid cannot be named, but setreuid() goes back to it. */
static bool open_terminal_pair(LzInitProcess *process, int *out_fd, GError **error) {
    char path[32];
    unsigned number = 0;
    setfsuid(process->init->account.uid);
    int master = process->terminal_fd = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master >= 0 && ioctl(master, TIOCSPTLCK, &(int){0}) == 0 && ioctl(master, TIOCGPTN, &number) == 0) {
        g_snprintf(path, sizeof path, "/dev/pts/%u", number);
        *out_fd = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    }
    bool opened = *out_fd >= 0 || lz_fail(error, errno, "open a terminal");
    if (setreuid((uid_t) -1, (uid_t) -1) < 0)
        _exit(1);
    return opened && (!process->init->is_guest || lz_guest_give_to_user(*out_fd, error));
}

static bool open_terminal(LzInitProcess *process, LzSize size, int fds[LZ_PROCESS_FDS], GError **error) {
    lz_autofd int input_fd = -1;
    lz_autofd int output_fd = -1;
    /* clang-format off */
    bool opened = open_terminal_pair(process, &fds[STDIN_FILENO], error)
        && duplicate(fds[STDIN_FILENO], &fds[STDOUT_FILENO], error)
        && duplicate(fds[STDIN_FILENO], &fds[STDERR_FILENO], error)
        && duplicate(process->terminal_fd, &input_fd, error)
        && duplicate(process->terminal_fd, &output_fd, error);
    /* clang-format on */
    if (!opened)
        return false;
    lz_init_resize(process, size);
    process->input = lz_sink_new(g_steal_fd(&input_fd), process->init->supervisor, process->sender.channel, NULL, NULL);
    lz_init_open_output(process, g_steal_fd(&output_fd), LZ_STDOUT);
    return true;
}

bool lz_init_open_streams(LzInitProcess *process, const LzStart *request, int out_fds[LZ_PROCESS_FDS], GError **error) {
    return request->terminal.rows ? open_terminal(process, request->terminal, out_fds, error)
                                  : open_pipes(process, request, out_fds, error);
}

void lz_init_end_input(LzInitProcess *process) {
    struct termios settings;
    if (!process->input)
        return;
    if (process->terminal_fd < 0)
        lz_sink_end(process->input);
    else if (tcgetattr(process->terminal_fd, &settings) == 0)
        lz_sink_write(process->input, (LzBytes){&settings.c_cc[VEOF], 1});
}

void lz_init_resize(const LzInitProcess *process, LzSize size) {
    struct winsize window = {.ws_row = (unsigned short) CLAMP(size.rows, 0, USHRT_MAX),
                             .ws_col = (unsigned short) CLAMP(size.columns, 0, USHRT_MAX)};
    if (process->terminal_fd >= 0)
        ioctl(process->terminal_fd, TIOCSWINSZ, &window);
}
