#include "client/stdio.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "client/streams.h"

#include <glib-unix.h>
#include <sys/signalfd.h>

struct LzStdio {
    LzConnection *connection;
    uint32_t channel;
    LzStdin input;
    LzOutput out, err;
    LzTerminal terminal;
    int signal_fd;
    guint signal_watch;
    int signal;
    int64_t cancelled_at;
    bool is_cut_short; /* Whether the signal has cost some output. */
};

/* Two pipes would lose the order of what goes to one file. */
static bool outputs_are_one_file(void) {
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && lz_path_same_file(&out, &err);
}

void lz_stdio_describe(bool has_terminal, LzStart *start) {
    if (has_terminal) {
        start->terminal = lz_terminal_size();
        start->interactive = true;
    } else {
        start->merge_stderr = outputs_are_one_file();
        start->input_is_typed = isatty(STDIN_FILENO);
    }
}

/* Two signals may well come together: timeout(1) sends one to us, and one to our group. */
static void cancel(LzStdio *stdio, int signal) {
    if (!stdio->signal) {
        stdio->signal = signal;
        stdio->cancelled_at = g_get_monotonic_time();
        lz_connection_send(stdio->connection, LZ_CANCEL, stdio->channel, NULL);
    } else if (g_get_monotonic_time() - stdio->cancelled_at >= G_TIME_SPAN_SECOND) {
        lz_terminal_restore(&stdio->terminal);
        lz_process_reset_signals();
        (void) raise(signal);
    }
}

static void send_size(const LzStdio *stdio) {
    LzSize size = lz_terminal_size();
    lz_connection_send(stdio->connection, LZ_RESIZE, stdio->channel, &size);
}

static gboolean on_signal(int fd, GIOCondition condition, void *data) {
    LzStdio *stdio = data;
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) != sizeof signal)
        return G_SOURCE_CONTINUE;
    if (signal.ssi_signo != SIGWINCH)
        cancel(stdio, (int) signal.ssi_signo);
    else if (stdio->input.has_terminal)
        send_size(stdio);
    return G_SOURCE_CONTINUE;
}

/* Under nohup a hangup stays ignored. In the background we must not be stopped for input that nobody asked for. */
static bool hold_signals(int *out_fd, GError **error) {
    static const int held[] = {SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
    struct sigaction hangup;
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++)
        sigaddset(&set, held[i]);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    (void) signal(SIGTTIN, SIG_IGN);
    *out_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return (*out_fd >= 0 && sigprocmask(SIG_BLOCK, &set, NULL) == 0) || lz_fail(error, errno, "watch for signals");
}

LzStdio *lz_stdio_new(LzConnection *connection, uint32_t channel, bool has_terminal, GError **error) {
    lz_autofd int signal_fd = -1;
    if (!lz_brief_io_prepare(error) || !hold_signals(&signal_fd, error))
        return NULL;
    LzStdio *stdio = g_new(LzStdio, 1);
    *stdio = (LzStdio){
        .connection = connection,
        .channel = channel,
        .input = {.connection = connection, .channel = channel, .has_terminal = has_terminal, .credit = LZ_WINDOW},
        .out = {.connection = connection, .channel = channel, .type = LZ_STDOUT, .fd = STDOUT_FILENO},
        .err = {.connection = connection, .channel = channel, .type = LZ_STDERR, .fd = STDERR_FILENO},
        .signal_fd = g_steal_fd(&signal_fd),
    };
    stdio->signal_watch = g_unix_fd_add(stdio->signal_fd, G_IO_IN, on_signal, stdio);
    return stdio;
}

/* Whoever has paused us has our terminal, with settings of their own. */
static void update_input(LzStdio *stdio) {
    LzStdin *input = &stdio->input;
    if (input->has_terminal && input->state == LZ_STDIN_OPEN && !input->is_paused)
        lz_terminal_make_raw(&stdio->terminal);
    lz_stdin_update(input);
}

void lz_stdio_begin(LzStdio *stdio) {
    stdio->input.state = LZ_STDIN_OPEN;
    update_input(stdio);
    if (stdio->input.has_terminal)
        send_size(stdio); /* It may have changed while the command was on its way. */
}

void lz_stdio_take(LzStdio *stdio, const LzFrame *frame) {
    if (frame->type == LZ_STDOUT) {
        lz_output_write(&stdio->out, frame->message.bytes);
    } else if (frame->type == LZ_STDERR) {
        lz_output_write(&stdio->err, frame->message.bytes);
    } else if (frame->type == LZ_CREDIT) {
        stdio->input.credit += CLAMP(frame->message.number.value, 0, LZ_WINDOW);
        lz_stdin_update(&stdio->input);
    }
}

void lz_stdio_pause(LzStdio *stdio, bool is_paused) {
    stdio->input.is_paused = stdio->out.is_paused = stdio->err.is_paused = is_paused;
    update_input(stdio);
    lz_output_update(&stdio->out);
    lz_output_update(&stdio->err);
}

static void close_input(LzStdio *stdio) {
    stdio->input.state = LZ_STDIN_CLOSED;
    lz_stdin_update(&stdio->input);
}

static void close_output(LzStdio *stdio) {
    lz_output_drop(&stdio->out);
    lz_output_drop(&stdio->err);
    lz_terminal_restore(&stdio->terminal);
}

/* EIO is from a terminal that has hung up. */
static bool check_output(const LzOutput *output, GError **error) {
    bool has_left = output->failure == EPIPE || output->failure == ECONNRESET
        || (output->failure == EIO && lseek(output->fd, 0, SEEK_CUR) < 0);
    return !output->failure || has_left || lz_fail(error, output->failure, "pass on the command's output");
}

bool lz_stdio_finish(LzStdio *stdio, GError **error) {
    close_input(stdio);
    while ((stdio->out.waiting.length || stdio->err.waiting.length) && !stdio->signal)
        g_main_context_iteration(NULL, true);
    stdio->is_cut_short |= stdio->out.waiting.length || stdio->err.waiting.length;
    close_output(stdio);
    return check_output(&stdio->out, error) && check_output(&stdio->err, error);
}

int lz_stdio_signal(const LzStdio *stdio) {
    return stdio->signal;
}

int lz_stdio_status(const LzStdio *stdio, const LzVerdict *verdict) {
    if (stdio->signal && (stdio->is_cut_short || verdict->reason == LZ_REASON_CANCELLED))
        return LZ_STATUS_SIGNALED + stdio->signal;
    return lz_outcome_status(verdict);
}

/* What we have yet to print may block, so a signal must be able to end us. */
void lz_stdio_free(LzStdio *stdio) {
    struct signalfd_siginfo spent;
    close_input(stdio);
    close_output(stdio);
    g_source_remove(stdio->signal_watch);
    while (read(stdio->signal_fd, &spent, sizeof spent) > 0)
        continue;
    close(stdio->signal_fd);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    g_free(stdio);
}
