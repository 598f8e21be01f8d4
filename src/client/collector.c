/* --out. The collector and the front share a socket. The front writes its report there and shuts it, or dies. The
 * collector then fetches the outputs, has the sandbox removed, and answers with the whole report. */
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "client/transfer.h"
#include "events/verdict.h"
#include "files/files.h"
#include "files/unpack.h"
#include "policy/apply.h"

#include <signal.h>
#include <sys/socket.h>

enum { CHANNEL = 1, DRAIN_MS = 10000 };

struct LzCollector {
    pid_t pid;
    int socket_fd;
};

typedef struct {
    LzConnection *connection;
    LzUnpack *unpack;
    LzReport *report;
    GByteArray *worker_report;
    bool has_output, is_over;
    bool is_answered; /* Whether the sandbox has packed the outputs. */
    bool has_ended;   /* The sandbox. */
    char *verdict;    /* The sandbox's, or NULL. */
    GError *failure;
} Fetch;

static void take_output(Fetch *fetch, LzBytes bytes) {
    fetch->has_output = true;
    lz_connection_send_number(fetch->connection, LZ_CREDIT, CHANNEL, (int64_t) bytes.size);
    fetch->is_over = !lz_unpack_push(fetch->unpack, bytes, &fetch->failure);
}

static void take_end(Fetch *fetch, const LzFrame *frame) {
    LzBytes text = {fetch->worker_report->data, fetch->worker_report->len};
    fetch->is_over = true;
    fetch->is_answered = frame->type == LZ_DONE;
    if (frame->type == LZ_DONE && lz_report_read(fetch->report, text, frame->message.done.status, &fetch->failure))
        lz_unpack_finish(fetch->unpack, &fetch->failure);
    if (frame->type == LZ_FAILED && frame->message.failure.cause != LZ_CAUSE_ENDED)
        lz_error_set(&fetch->failure, 0, "%s", frame->message.failure.text);
}

static bool on_frame(void *data, LzFrame *frame, GError **error) {
    Fetch *fetch = data;
    if (frame->type == LZ_ENDED) {
        fetch->verdict = g_strdup(frame->message.text.text);
        fetch->has_ended = true;
    }
    if (frame->channel != CHANNEL || fetch->is_over)
        return true;
    if (frame->type == LZ_STDOUT)
        take_output(fetch, frame->message.bytes);
    if (frame->type == LZ_STDERR)
        lz_report_gather(fetch->worker_report, frame->message.bytes);
    if (frame->type == LZ_DONE || frame->type == LZ_FAILED)
        take_end(fetch, frame);
    return true;
}

static void on_close(void *data, const GError *error) {
    Fetch *fetch = data;
    if (!fetch->is_over && fetch->has_output)
        lz_error_set(&fetch->failure, 0, "the sandbox ended before all of its outputs were copied");
    fetch->is_over = fetch->has_ended = true;
}

static bool fetch_outputs(const LzTransfer *transfer, Fetch *fetch, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzHostRules rules = {.names = {lz_arena_array(arena, const char *, transfer->outputs.count + 1), 0},
                         .max_bytes = lz_files_room(&(LzLimits){.workspace = transfer->policy->limits.workspace,
                                                                .disk = lz_policy_disk(transfer->policy)}),
                         .spared_fd = transfer->result_fd};
    LZ_EACH (output, transfer->outputs)
        rules.names.items[rules.names.count++] = lz_arena_keep(arena, lz_files_name(*output));
    lz_autofd int dir_fd = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0)
        return lz_fail(error, errno, "open the working directory");
    g_autoptr(LzUnpack) unpack = lz_unpack_new_on_host(dir_fd, &rules, fetch->report);
    LzStart start = lz_files_pack_outputs(arena, rules.names, rules.max_bytes);
    LZ_EACH (output, transfer->outputs)
        start.cwd = g_path_is_absolute(*output) ? LZ_WORKSPACE : start.cwd;
    fetch->unpack = unpack;
    lz_connection_send(fetch->connection, LZ_START, CHANNEL, &start);
    while (!fetch->is_over)
        g_main_context_iteration(NULL, true);
    return !fetch->failure || lz_fail(error, 0, "%s", fetch->failure->message);
}

/* Either no command has run, or the sandbox took its files with it, as gVisor may. Only the verdict tells which. A
 * command that has failed keeps its status. */
static bool account_for_missing(const LzTransfer *transfer, Fetch *fetch, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzVerdict verdict;
    while (!fetch->has_ended)
        g_main_context_iteration(NULL, true);
    if (!fetch->verdict || !lz_verdict_parse(arena, fetch->verdict, &verdict, NULL) || !verdict.started_at)
        return true;
    LZ_EACH (output, transfer->outputs)
        lz_report_leave(fetch->report, *output, "it was lost with the sandbox");
    return verdict.exit_code != 0 || lz_fail(error, 0, "--out: the sandbox ended before its outputs were copied");
}

static void await_front(int socket_fd, LzReport *report) {
    size_t size = 0;
    g_autofree char *text = lz_file_read_fd(socket_fd, "the report", &size, NULL);
    lz_report_read(report, (LzBytes){text, text ? size : 0}, 0, NULL);
}

static int collect(const LzTransfer *transfer, int connection_fd, int socket_fd) {
    static const LzConnectionHandlers handlers = {.on_frame = on_frame, .on_close = on_close};
    GError *error = NULL;
    Fetch fetch = {.report = lz_report_new(), .worker_report = g_byte_array_new()};
    await_front(socket_fd, fetch.report);
    fetch.connection = lz_connection_new(connection_fd, &handlers, &fetch);
    if (!fetch_outputs(transfer, &fetch, &error))
        lz_error_prefix(&error, "--out");
    LzRemove removal = lz_report_left_out(fetch.report);
    lz_connection_send(fetch.connection, LZ_REMOVE, 0, &removal);
    lz_connection_drain(fetch.connection, DRAIN_MS);
    if (!error && !fetch.is_answered)
        account_for_missing(transfer, &fetch, &error);

    const GString *answer = lz_report_format(fetch.report, error);
    if (!lz_fd_write_all(socket_fd, answer->str, answer->len)) { /* The front has died. */
        lz_report_print(fetch.report);
        if (error)
            lz_log_notice("%s", error->message);
    }
    return error ? 1 : 0;
}

/* What ends the front only starts our work. */
static bool detach(const int *kept_fds, size_t count) {
    static const int ignored[] = {SIGPIPE, SIGXFSZ, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    return setsid() >= 0 && lz_fd_close_others(0, kept_fds, count, NULL);
}

LzCollector *lz_collector_start(const LzTransfer *transfer, int connection_fd, GError **error) {
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    lz_autofd int our_fd = ends[0];
    lz_autofd int its_fd = ends[1];
    lz_autofd int its_connection_fd = connection_fd;
    if (pid < 0) {
        lz_error_set(error, errno, "--out: start a process to copy the outputs");
        return NULL;
    }
    if (pid == 0) {
        const int kept_fds[] = {STDERR_FILENO, transfer->result_fd, its_connection_fd, its_fd};
        _exit(detach(kept_fds, G_N_ELEMENTS(kept_fds)) ? collect(transfer, its_connection_fd, its_fd) : 1);
    }
    LzCollector *collector = g_new(LzCollector, 1);
    *collector = (LzCollector){pid, g_steal_fd(&our_fd)};
    return collector;
}

bool lz_collector_finish(LzCollector *collector, LzReport *report, GError **error) {
    lz_autofd int socket_fd = collector->socket_fd;
    g_autoptr(GString) ours = lz_report_format(report, NULL);
    size_t size = 0;
    lz_fd_write_all(socket_fd, ours->str, ours->len);
    shutdown(socket_fd, SHUT_WR);
    g_autofree char *answer = lz_file_read_fd(socket_fd, "the report", &size, NULL);
    int status = lz_process_reap(collector->pid);
    g_free(collector);
    if (answer && size)
        lz_report_clear(report); /* The answer starts with it. */
    return lz_report_read(report, (LzBytes){answer, answer ? size : 0}, status, error);
}
