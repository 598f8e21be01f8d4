#include "base/fd.h"
#include "daemon/box.h"
#include "sandbox/sandbox.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_NAME = 1024 };

LzTask *lz_task_new(void (*on_done)(LzTask *task), void *data) {
    LzTask *task = g_new(LzTask, 1);
    *task = (LzTask){lz_arena_new(), .on_done = on_done, .data = data,
                     .files = g_array_new(false, false, sizeof(LzParcel))};
    for (int stream = STDOUT_FILENO; stream < LZ_STREAMS; stream++)
        task->output[stream] = g_byte_array_new();
    return task;
}

void lz_task_free(LzTask *task) {
    for (int stream = STDOUT_FILENO; stream < LZ_STREAMS; stream++)
        g_byte_array_unref(task->output[stream]);
    g_array_unref(task->files);
    lz_arena_free(task->arena);
    g_free(task);
}

bool lz_task_name_file(LzTask *task, const char *path, bool is_output, const char **out, GError **error) {
    *out = strlen(path) <= MAX_NAME && g_utf8_validate(path, -1, NULL)
        ? lz_arena_keep(task->arena, lz_workspace_name(path))
        : NULL;
    return (*out && (is_output || !g_str_equal(*out, ".")))
        || lz_fail(error, -LZ_FAULT_REQUEST, "'%.*s' is not the name of a file in /workspace", MAX_NAME, path);
}

LzFault lz_fault_of(const GError *error) {
    return error->code < 0 ? (LzFault) -error->code : LZ_FAULT_OURS;
}

void lz_task_blame(LzTask *task, LzFault fault, const char *failure) {
    if (task->fault)
        return;
    task->fault = fault;
    task->failure = lz_arena_printf(task->arena, "%s", failure);
}

void lz_task_refuse(LzTask *task, LzFault fault, const char *failure) {
    lz_task_blame(task, fault, failure);
    task->on_done(task);
}

/* A sparse or much linked file is larger than the workspace that holds it. */
void lz_task_take_file(LzTask *task, const char *name, int fd) {
    uint64_t room = LZ_MAX_BODY;
    struct stat st;
    for (const LzParcel *file = (LzParcel *) task->files->data;
         file && file < (LzParcel *) task->files->data + task->files->len; file++) {
        if (g_str_equal(file->name, name))
            return;
        room -= file->data ? file->size : 0;
    }
    if (fstat(fd, &st) < 0)
        return lz_task_blame(task, LZ_FAULT_OURS, "an output could not be passed on");
    LzParcel parcel = {lz_arena_printf(task->arena, "%s", name), NULL, (uint64_t) st.st_size};
    if (!task->wants_names || lz_strings_have(task->errand.outputs, name)) {
        if (parcel.size > room)
            return lz_task_blame(task, LZ_FAULT_TOO_LARGE,
                                 lz_arena_printf(task->arena, "'%s' is left out: the limit is %d MiB of files", name,
                                                 LZ_MAX_BODY >> 20));
        char *data = lz_arena_keep(task->arena, g_malloc(parcel.size + 1));
        if (pread(fd, data, parcel.size, 0) != st.st_size)
            return lz_task_blame(task, LZ_FAULT_OURS, "an output could not be read");
        parcel.data = data;
    }
    g_array_append_val(task->files, parcel);
}
