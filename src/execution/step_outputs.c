/* An execution's outputs, which are read from a tar stream into memory. The workload can forge that stream, so the
 * limits that its maker is given are kept here too. */
#include "execution/steps.h"
#include "files/files.h"
#include "files/tar.h"

#include <string.h>

enum { MAX_FILES = 100000 };

typedef struct LzOutputs {
    LzExecution *execution;
    LzTarReader *reader; /* NULL once it has failed. */
    LzReport *report;
    GHashTable *names;
    size_t content_bytes, name_bytes;

    /* The file that is being read. */
    const char *name;
    char *content;
    size_t filled;
} LzOutputs;

void lz_outputs_free(LzOutputs *outputs) {
    g_clear_pointer(&outputs->reader, lz_tar_reader_free);
    lz_report_free(outputs->report);
    g_hash_table_unref(outputs->names);
    g_free(outputs);
}

static bool on_entry(void *data, const LzTarEntry *entry, GError **error) {
    LzOutputs *outputs = data;
    LzArena *arena = outputs->execution->fetched_arena;
    g_autofree char *clean = lz_tar_clean_path(entry->path);
    /* A caller may well write each to its name. */
    if (entry->type != LZ_TAR_FILE || g_strcmp0(clean, entry->path) != 0 || !g_utf8_validate(clean, -1, NULL))
        return lz_fail(error, 0, "the sandbox has sent what is no plain file in /workspace");
    if (g_str_equal(clean, ".") || !lz_files_is_asked(outputs->execution->outputs, clean))
        return lz_fail(error, 0, "the sandbox has sent a file that was not asked for");
    outputs->name_bytes += strlen(clean);
    if ((uint64_t) entry->size > LZ_MAX_GATHERED - outputs->content_bytes || outputs->name_bytes > LZ_MAX_GATHERED_NAMES
        || g_hash_table_size(outputs->names) == MAX_FILES)
        return lz_fail(error, 0, "the outputs are more than the limit of %d MiB, %d files and %d MiB of names",
                       LZ_MAX_GATHERED >> 20, MAX_FILES, LZ_MAX_GATHERED_NAMES >> 20);
    outputs->content_bytes += (size_t) entry->size;
    outputs->name = lz_arena_keep(arena, g_steal_pointer(&clean));
    outputs->content = lz_arena_keep(arena, g_malloc((size_t) entry->size + 1));
    outputs->filled = 0;
    outputs->execution->fetched_bytes = outputs->content_bytes + outputs->name_bytes;
    return true;
}

static bool on_content(void *data, LzBytes piece, GError **error) {
    LzOutputs *outputs = data;
    memcpy(outputs->content + outputs->filled, piece.data, piece.size);
    outputs->filled += piece.size;
    return true;
}

static bool on_entry_end(void *data, GError **error) {
    LzOutputs *outputs = data;
    LzWorkspaceFile file = {outputs->name, {outputs->content, outputs->filled}};
    if (g_hash_table_add(outputs->names, (char *) file.name))
        g_array_append_val(outputs->execution->fetched, file);
    return true;
}

static void on_data(LzExecution *execution, int stream, LzBytes bytes) {
    g_autoptr(GError) error = NULL;
    LzOutputs *outputs = execution->progress->outputs;
    if (stream == STDERR_FILENO)
        return lz_step_keep_report(execution, bytes);
    lz_step_give_credit(execution, bytes.size);
    if (!outputs->reader || lz_tar_reader_push(outputs->reader, bytes, &error))
        return;
    g_clear_pointer(&outputs->reader, lz_tar_reader_free);
    lz_execution_blame(execution, LZ_FAULT_TOO_LARGE, error->message);
    lz_channel_send(&execution->progress->channel, LZ_CANCEL, NULL);
}

/* The verdict of a sandbox for one command gets the list from its supervisor, which stores it too. */
static void on_done(LzExecution *execution, const LzDone *done) {
    g_autoptr(GError) error = NULL;
    LzExecutionProgress *progress = execution->progress;
    LzOutputs *outputs = progress->outputs;
    lz_step_read_report(execution, done, outputs->report);
    if (outputs->reader && !lz_tar_reader_finish(outputs->reader, &error))
        lz_execution_blame(execution, LZ_FAULT_OURS, error->message);
    progress->removal = lz_report_left_out(outputs->report);
    lz_verdict_set_left_out(execution->arena, &execution->verdict, progress->removal.left_out_paths,
                            progress->removal.left_out_reasons);
}

/* Not for a command that never started, as when it was refused. */
void lz_step_fetch_outputs(LzExecution *execution) {
    static const LzTarHandlers tar_handlers = {on_entry, on_content, on_entry_end, NULL};
    static const LzStepHandlers handlers = {.on_data = on_data, .on_done = on_done};
    if (!execution->outputs.count || !execution->command_id)
        return;
    LzOutputs *outputs = g_new(LzOutputs, 1);
    *outputs = (LzOutputs){
        .execution = execution,
        .reader = lz_tar_reader_new(&tar_handlers, outputs),
        .report = lz_report_new(),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
    };
    execution->progress->outputs = outputs;
    LzStart start = lz_files_pack_flat(execution->arena, execution->outputs, LZ_MAX_GATHERED, MAX_FILES);
    start.cwd = execution->outputs_cwd;
    start.user = execution->start.user;
    lz_step_request(execution, &start, (LzBytes){0}, true, &handlers);
}
