#include "events/question.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "events/store.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

LzWriter *lz_question_begin(LzQuestion *question, int64_t patience) {
    const LzVerdict *run = question->run;
    g_autofree char *id = lz_text_new_id();
    g_autofree char *now = lz_log_timestamp();
    g_autofree char *end = lz_log_timestamp_in(patience / G_TIME_SPAN_SECOND);
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    g_strlcpy(question->id, id, sizeof question->id);
    question->deadline = g_get_monotonic_time() + patience;
    question->connection_fd = -1;
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "id", id);
    lz_writer_string(writer, "kind", question->kind);
    lz_writer_string(writer, "sandbox", run->id);
    lz_writer_text(writer, "policy", run->policy, -1);
    lz_writer_string(writer, "namespace", run->namespace);
    lz_writer_string(writer, "agent", run->agent);
    lz_writer_string(writer, "asked_at", now);
    lz_writer_string(writer, "expires_at", end);
    return writer;
}

int lz_question_finish(LzWriter *writer) {
    lz_writer_object_end(writer);
    g_autofree char *text = lz_writer_finish(writer);
    return lz_fd_from_text(text);
}

static bool reach_approver(LzQuestion *question, int dir_fd) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/" LZ_APPROVER_SOCKET, dir_fd);
    return lz_fd_connect(path, SOCK_SEQPACKET | SOCK_NONBLOCK, &question->connection_fd, NULL);
}

bool lz_question_send(LzQuestion *question, int container_fd, int json_fd) {
    question->is_on_terminal = !reach_approver(question, question->data_fd) && reach_approver(question, container_fd);
    if (json_fd < 0 || !lz_fd_send(question->connection_fd, "", 1, json_fd))
        lz_fd_clear(&question->connection_fd);
    return question->connection_fd >= 0;
}

static bool record(const LzQuestion *question, LzAnswer answer, const char *by) {
    static const char *const scopes[LZ_TOO_MANY + 1] = {[LZ_ALLOW_ONCE] = "once", [LZ_ALLOW_SANDBOX] = "sandbox"};
    static const char *const causes[] = {[LZ_TOO_LATE] = "timeout",
                                         [LZ_NO_APPROVER] = "no_approver",
                                         [LZ_WITHDRAWN] = "withdrawn",
                                         [LZ_TOO_MANY] = "too_many"};
    const LzPair details[] = {{"approval", question->id},   {"kind", question->kind},
                              {"target", question->target}, {"decision", lz_answer_allows(answer) ? "allow" : "deny"},
                              {"scope", scopes[answer]},    {"by", by},
                              {"cause", causes[answer]},    {0}};
    return lz_journal_note(question->data_fd, question->run, "approval", details, NULL);
}

/* What is allowed must be on record. */
LzAnswer lz_question_close(LzQuestion *question, LzAnswer otherwise) {
    char said[128] = "";
    bool is_answered = recv(question->connection_fd, said, sizeof said - 1, MSG_DONTWAIT) > 1 && *said >= LZ_ALLOW_ONCE
        && *said <= LZ_DENY;
    LzAnswer answer = is_answered || *said == LZ_TOO_MANY ? (LzAnswer) *said : otherwise;
    if ((is_answered || !question->spares_journal) && !record(question, answer, is_answered ? said + 1 : NULL)
        && lz_answer_allows(answer))
        answer = LZ_NO_APPROVER;
    else if (is_answered)
        lz_fd_send(question->connection_fd, "", 1, -1);
    lz_fd_clear(&question->connection_fd);
    return answer;
}

LzAnswer lz_question_await(LzQuestion *question, int cancel_fd) {
    struct pollfd entries[] = {{question->connection_fd, POLLIN, 0}, {cancel_fd, POLLIN, 0}};
    for (int64_t left = 1; question->connection_fd >= 0 && !entries[0].revents && !entries[1].revents;) {
        if (left <= 0)
            return lz_question_close(question, LZ_TOO_LATE);
        left = question->deadline - g_get_monotonic_time();
        poll(entries, G_N_ELEMENTS(entries), (int) CLAMP(left / 1000 + 1, 0, INT_MAX));
    }
    return lz_question_close(question, entries[1].revents ? LZ_WITHDRAWN : LZ_NO_APPROVER);
}

char *lz_approver_receive(int connection_fd) {
    lz_autofd int fd = -1;
    lz_fd_receive(connection_fd, &(char){0}, 1, &fd);
    return lseek(fd, 0, SEEK_SET) == 0 ? lz_file_read_fd(fd, "the question", NULL, NULL) : NULL;
}

bool lz_approver_answer(int connection_fd, LzAnswer answer, const char *by) {
    g_autofree char *text = g_strdup_printf("%c%s", answer, by);
    return lz_fd_send(connection_fd, text, strlen(text), -1);
}
