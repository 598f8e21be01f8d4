/* An execution's files, which go in as one tar stream. */
#include "execution/steps.h"
#include "files/files.h"
#include "files/tar.h"

static void on_data(LzExecution *execution, int stream, LzBytes bytes) {
    lz_step_keep_report(execution, bytes);
}

/* The command would not be the one that was asked for, without one of its files. */
static void on_done(LzExecution *execution, const LzDone *done) {
    g_autoptr(LzReport) report = lz_report_new();
    if (execution->fault) /* It has been cancelled. */
        return;
    lz_step_read_report(execution, done, report);
    LzRemove left_out = lz_report_left_out(report);
    if (left_out.left_out_paths.count)
        lz_execution_blame(execution, LZ_FAULT_REQUEST,
                           lz_arena_printf(execution->arena, "write '%s': %s", left_out.left_out_paths.items[0],
                                           left_out.left_out_reasons.items[0]));
    execution->progress->removal.failure = execution->failure;
}

void lz_step_put_files(LzExecution *execution) {
    static const LzStepHandlers handlers = {.on_data = on_data, .on_done = on_done};
    if (!execution->files.count)
        return;
    GByteArray *tar = g_byte_array_new();
    LZ_EACH (file, execution->files)
        lz_tar_add_file(tar, file->name, file->content);
    lz_tar_add_end(tar);
    LzBytes input = {.size = tar->len};
    input.data = lz_arena_keep(execution->arena, g_byte_array_free(tar, false));
    LzStart start = lz_files_write_each(execution->arena);
    start.cwd = execution->files_cwd;
    start.user = execution->start.user;
    lz_step_request(execution, &start, input, true, &handlers);
}
