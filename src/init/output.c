/* When a command's output is over. Mostly its pipes end as it does. If something that it started still holds one, that
 * may be a server, which is not to be waited for, or a tee with the last line yet to pass on. So the output lasts for
 * as long as the rest of the command's session is at work, within bounds. */
#include "base/fd.h"
#include "init/guest.h"
#include "init/process.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>

enum { LOOK_MS = 4, MAX_LOOKS = 125, QUIET_LOOKS = 2, MAX_FURTHER_OUTPUT = 1 << 20 };

static void on_output_end(void *data) {
    LzInitProcess *process = data;
    if (--process->open_outputs == 0 && process->state == LZ_PROCESS_EXITED)
        lz_init_finish(process);
}

void lz_init_open_output(LzInitProcess *process, int fd, LzMessageType type) {
    process->outputs[type == LZ_RESULTS ? LZ_OUTPUTS - 1 : type - LZ_STDOUT] =
        lz_source_new(fd, &process->sender, type, on_output_end, process);
    process->open_outputs++;
}

/* For a terminal it is a hang-up, which takes all of the master's fds. */
void lz_init_close_output(LzInitProcess *process, LzMessageType type) {
    LzSource **output = &process->outputs[type == LZ_STDERR];
    if (!*output || lz_source_has_ended(*output))
        return;
    g_clear_pointer(output, lz_source_free);
    if (process->terminal_fd >= 0) {
        g_clear_pointer(&process->input, lz_sink_free);
        lz_fd_clear(&process->terminal_fd);
        if (process->init->is_guest)
            lz_guest_signal_for_terminal(process->sender.channel, process->pid, SIGHUP);
    }
    on_output_end(process);
}

void lz_init_add_credit(LzInitProcess *process, int64_t credit) {
    process->sender.credit += credit;
    for (size_t i = 0; i < LZ_OUTPUTS; i++)
        if (process->outputs[i])
            lz_source_resume(process->outputs[i]);
}

/* Without an interpreter's results, which are of no use after their end, or without one. */
static void flush_pipes(LzInitProcess *process) {
    for (size_t i = 0; i < LZ_OUTPUTS - 1; i++)
        if (process->outputs[i])
            lz_source_flush(process->outputs[i]);
}

void lz_init_flush_output(LzInitProcess *process) {
    flush_pipes(process);
    lz_init_finish(process);
}

void lz_init_sync_output(LzInitProcess *process) {
    LzExit hits = {0};
    flush_pipes(process);
    if (process->init->is_guest)
        lz_guest_read_hits(process->sender.channel, &hits);
    process->is_between_cells = true;
    lz_connection_send(process->init->supervisor, LZ_SYNC, process->sender.channel, &hits);
}

static size_t count_pending(const LzInitProcess *process) {
    size_t size = 0;
    for (size_t i = 0; i < LZ_OUTPUTS; i++)
        size += process->outputs[i] ? lz_source_pending(process->outputs[i]) : 0;
    return size;
}

static bool works_in_session(pid_t pid, pid_t session) {
    if (pid <= 0 || getsid(pid) != session)
        return false;
    char state = lz_init_read_state(pid);
    return state == 'R' || state == 'D';
}

static bool session_is_at_work(pid_t session) {
    DIR *proc = opendir("/proc");
    bool is_at_work = false;
    for (const struct dirent *entry = NULL; proc && !is_at_work && (entry = readdir(proc));)
        is_at_work = works_in_session((pid_t) strtol(entry->d_name, NULL, 10), session);
    if (proc)
        closedir(proc);
    return is_at_work;
}

/* While the reader is behind, the time does not count. One look is not enough, as it takes processes in turn. */
static gboolean look(void *data) {
    LzInitProcess *process = data;
    bool has_sent_enough = process->sender.sent >= process->most_sent;
    if (!has_sent_enough && process->sender.credit <= 0 && count_pending(process))
        return G_SOURCE_CONTINUE;
    bool is_quiet = !count_pending(process) && !session_is_at_work(process->pid);
    process->quiet_looks = is_quiet ? process->quiet_looks + 1 : 0;
    if (process->quiet_looks == QUIET_LOOKS || ++process->looks == MAX_LOOKS || has_sent_enough)
        lz_init_flush_output(process);
    return G_SOURCE_CONTINUE;
}

void lz_init_await_output(LzInitProcess *process) {
    if (!process->open_outputs)
        return lz_init_finish(process);
    process->most_sent = process->sender.sent + count_pending(process) + MAX_FURTHER_OUTPUT;
    process->timer = g_timeout_add(LOOK_MS, look, process);
}
