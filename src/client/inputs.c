/* --in: a child packs the inputs, and its stream goes to an UNPACK in the sandbox. */
#include "client/transfer.h"
#include "files/files.h"
#include "files/pack.h"
#include "policy/limits.h"
#include "protocol/stream.h"

struct LzInputs {
    const LzTransfer *transfer;
    LzReport *report;
    LzPacker *packer;
    LzSender sender;
    LzSource *source;
    GByteArray *worker_report;
    GError *failure; /* The packer's. */
};

static void on_packed(void *data) {
    LzInputs *inputs = data;
    bool is_whole = lz_packer_finish(inputs->packer, inputs->report, &inputs->failure);
    lz_connection_send(inputs->sender.connection, is_whole ? LZ_END_INPUT : LZ_CANCEL, inputs->sender.channel, NULL);
}

LzInputs *lz_inputs_start(const LzTransfer *transfer, LzConnection *connection, uint32_t channel, LzReport *report,
                          GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzPairs paths = {lz_arena_array(arena, LzPair, transfer->inputs.count + 1), 0};
    int fd = -1;
    LZ_EACH (input, transfer->inputs)
        paths.items[paths.count++] = (LzPair){*input, lz_arena_keep(arena, lz_files_top_name(*input))};
    LzPacker *packer = lz_packer_start(paths, &fd, error);
    if (!packer)
        return NULL;
    LzInputs *inputs = g_new(LzInputs, 1);
    *inputs = (LzInputs){.transfer = transfer,
                         .report = report,
                         .packer = packer,
                         .sender = {.connection = connection, .channel = channel, .credit = LZ_WINDOW},
                         .worker_report = g_byte_array_new()};
    LzStart start = lz_files_unpack(arena, "");
    lz_connection_send(connection, LZ_START, channel, &start);
    inputs->source = lz_source_new(fd, &inputs->sender, LZ_INPUT, on_packed, inputs);
    return inputs;
}

static bool conclude(LzInputs *inputs, int64_t status, GError **error) {
    g_autoptr(GError) cause = NULL;
    LzBytes text = {inputs->worker_report->data, inputs->worker_report->len};
    if (inputs->failure)
        return lz_fail(error, 0, "--in: %s", inputs->failure->message);
    if (lz_report_read(inputs->report, text, status, &cause))
        return true;
    if (cause->code != LZ_FILES_FULL)
        return lz_fail(error, 0, "--in: %s", cause->message);
    if (lz_policy_disk(inputs->transfer->policy))
        return lz_fail(error, 0, "--in: %s; see --disk", cause->message);
    LzWorkspaceSize size = lz_limits_workspace(&inputs->transfer->policy->limits);
    g_autofree char *bytes = lz_limits_format(&(LzLimits){.workspace = size.bytes}, "workspace");
    return lz_fail(error, 0, "--in: %s, which holds %s in up to %" G_GINT64_FORMAT " files", cause->message, bytes,
                   size.files);
}

bool lz_inputs_take(LzInputs *inputs, const LzFrame *frame, bool *out_done, GError **error) {
    *out_done = frame->type == LZ_DONE;
    if (frame->type == LZ_CREDIT) {
        inputs->sender.credit += frame->message.number.value;
        lz_source_resume(inputs->source);
    }
    if (frame->type == LZ_STDERR)
        lz_report_gather(inputs->worker_report, frame->message.bytes);
    if (frame->type == LZ_FAILED)
        return lz_fail(error, 0, "--in: %s", frame->message.failure.text);
    return frame->type != LZ_DONE || conclude(inputs, frame->message.done.status, error);
}

void lz_inputs_free(LzInputs *inputs) {
    lz_source_free(inputs->source);
    lz_packer_free(inputs->packer);
    g_byte_array_unref(inputs->worker_report);
    g_clear_error(&inputs->failure);
    g_free(inputs);
}
