#include "client/upgraded.h"

enum { CHANNEL = 1 };

typedef struct {
    LzArena *arena;
    LzStdio *stdio;
    LzVerdict verdict;
    bool has_ended;
    const char *failure;
} Command;

static void end(Command *command, const char *failure) {
    if (failure && !command->has_ended)
        command->failure = lz_arena_printf(command->arena, "%s", failure);
    command->has_ended = true;
}

static bool on_frame(void *data, LzFrame *frame, GError **error) {
    Command *command = data;
    lz_stdio_take(command->stdio, frame);
    if (frame->type == LZ_FAILED)
        end(command, frame->message.failure.text);
    if (frame->type != LZ_DONE)
        return true;
    if (!lz_verdict_parse(command->arena, frame->message.done.verdict, &command->verdict, error))
        return lz_wrap(error, "the command's verdict");
    end(command, NULL);
    return true;
}

static void on_close(void *data, const GError *error) {
    end(data, error ? error->message : "the manager hung up before the command had ended");
}

bool lz_upgraded_attend(int connection_fd, bool has_terminal, int result_fd, int *out_status, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    Command command = {.arena = arena};
    g_autoptr(LzConnection) connection =
        lz_connection_new(connection_fd, &(LzConnectionHandlers){on_frame, .on_close = on_close}, &command);
    command.stdio = lz_stdio_new(connection, CHANNEL, has_terminal, error);
    if (!command.stdio)
        return false;
    lz_stdio_begin(command.stdio);
    while (!command.has_ended)
        g_main_context_iteration(NULL, true);

    g_autoptr(GError) loss = NULL;
    lz_stdio_finish(command.stdio, &loss);
    *out_status = lz_stdio_status(command.stdio, &command.verdict);
    lz_stdio_free(command.stdio);
    if (command.failure)
        return lz_fail(error, 0, "%s", command.failure);
    return lz_outcome_write_result(result_fd, &command.verdict, error)
        && (!loss || lz_fail(error, 0, "%s", loss->message)) && lz_outcome_tell(&command.verdict, error);
}
