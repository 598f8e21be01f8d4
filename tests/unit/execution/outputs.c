/* An execution's outputs, from a supervisor that passes on what only a hostile guest would send. */
#include "execution/execution.h"
#include "files/tar.h"
#include "test.h"

#include <sys/socket.h>

static LzConnection *supervisor;
static const char *sent_name;

static void answer_command(uint32_t channel) {
    LzVerdict verdict = lz_verdict_new_for_sandbox(arena, "id");
    verdict.reason = LZ_REASON_EXITED;
    lz_connection_send(supervisor, LZ_STARTED, channel, &(LzText){"1"});
    lz_connection_send(supervisor, LZ_DONE, channel, &(LzDone){.verdict = keep(lz_verdict_format(&verdict))});
}

static void answer_pack(uint32_t channel) {
    g_autoptr(GByteArray) tar = g_byte_array_new();
    lz_tar_add_file(tar, sent_name, (LzBytes){"new", 3});
    lz_tar_add_end(tar);
    lz_connection_send(supervisor, LZ_STDOUT, channel, &(LzBytes){tar->data, tar->len});
    lz_connection_send(supervisor, LZ_DONE, channel, &(LzDone){0});
}

static bool on_frame(void *unused, LzFrame *frame, GError **failure) {
    if (frame->type == LZ_START && frame->message.start.operation == LZ_OP_EXEC)
        answer_command(frame->channel);
    else if (frame->type == LZ_START)
        answer_pack(frame->channel);
    return true;
}

static void on_close(void *unused, const GError *failure) {
    ck_abort_msg("the connection has closed");
}

static void on_done(LzExecution *execution) {
}

#define NOT_ASKED "the sandbox has sent a file that was not asked for"
static const Case names[] = {
    {"asked", NULL},
    {"asked/below", NULL},
    {"asked2", NOT_ASKED},
    {".bashrc", NOT_ASKED},
    {"asked/../other", "the sandbox has sent what is no plain file in /workspace"},
};
TEST_EACH(only_what_was_asked_for_comes_back, names) {
    int ends[2];
    ck_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    supervisor = lz_connection_new(ends[0], &(LzConnectionHandlers){on_frame, .on_close = on_close}, NULL);
    sent_name = names[_i].given;
    g_autoptr(LzExecution) execution = lz_execution_new(on_done, NULL);
    execution->start.command = test_words("true");
    execution->outputs = test_words("asked");
    lz_execution_start(execution, lz_handle_new(ends[1], &(LzSandboxStatus){.id = "id"}));
    while (execution->step != LZ_STEP_DONE)
        g_main_context_iteration(NULL, true);
    ck_assert_pstr_eq(execution->failure, names[_i].expected);
    ck_assert_uint_eq(execution->fetched->len, !names[_i].expected);
}
