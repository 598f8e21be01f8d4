/* An event is one line, appended in one write. The file is opened each time, so that any writer can rotate it. */
#include "base/log.h"
#include "base/path.h"
#include "events/kept.h"
#include "events/live.h"
#include "events/recent.h"
#include "events/store.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#define JOURNAL "journal.jsonl"

char *lz_journal_name(int age) {
    return age ? g_strdup_printf("journal.%d.jsonl", age) : g_strdup(JOURNAL);
}

/* A verdict is kept for as long as the journal tells of its run. To remove thousands may take a warden seconds, which
 * must not come out of a run's time limit, so this waits for the end of a run. */
static void clear_up_dropped(int data_fd) {
    time_t until = 0;
    g_autoptr(GHashTable) kept = lz_kept_collect(data_fd, &until);
    if (!kept)
        return;
    g_autofree char *last = lz_journal_name(LZ_JOURNAL_FILES - 1);
    struct stat oldest;
    if (fstatat(data_fd, last, &oldest, 0) == 0 && until <= oldest.st_mtime) /* Or a person has removed the file. */
        lz_store_forget(data_fd, until, kept);
}

static void rotate(int data_fd, int fd, const struct stat *ours) {
    struct stat named;
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 || fstatat(data_fd, JOURNAL, &named, 0) < 0
        || !lz_path_same_file(ours, &named))
        return;
    clear_up_dropped(data_fd); /* In case no run has ended since the last time. */
    g_autofree char *last = lz_journal_name(LZ_JOURNAL_FILES - 1);
    if (!lz_kept_pin_dropped(data_fd, last)) /* The disk may be full. The next event tries again. */
        return;
    for (int age = LZ_JOURNAL_FILES - 1; age > 0; age--) {
        g_autofree char *from = lz_journal_name(age - 1);
        g_autofree char *to = lz_journal_name(age);
        renameat(data_fd, from, data_fd, to);
    }
    lz_recent_sweep(data_fd);
    lz_live_sweep(data_fd);
}

static LzWriter *begin(const LzVerdict *run, const char *event) {
    g_autofree char *time = lz_log_timestamp();
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_number(writer, "version", LZ_EVENTS_VERSION);
    lz_writer_string(writer, "time", time);
    lz_writer_string(writer, "event", event);
    lz_writer_string(writer, "id", run->id);
    lz_writer_string(writer, "process", run->process);
    lz_writer_string(writer, "policy", run->policy);
    lz_writer_string(writer, "namespace", run->namespace);
    lz_writer_string(writer, "agent", run->agent);
    if (run->is_pause)
        lz_writer_bool(writer, "pause", true);
    return writer;
}

static bool append(int data_fd, LzWriter *writer, bool is_kept, GError **error) {
    lz_writer_object_end(writer);
    g_autofree char *line = lz_writer_finish(writer);
    lz_autofd int fd = openat(data_fd, JOURNAL, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    struct stat st;
    char last = '\n';
    if (fd < 0 || fstat(fd, &st) < 0 || (st.st_size > 0 && pread(fd, &last, 1, st.st_size - 1) < 0))
        return lz_fail(error, errno, "open the journal");
    /* A full disk or a crash may have cut a line short, and ours must not be lost with it. */
    g_autofree char *text = g_strconcat(last == '\n' ? "" : "\n", line, NULL);
    if (!lz_fd_write_all(fd, text, strlen(text)))
        return lz_fail(error, errno, "write to the journal");
    if (is_kept)
        lz_kept_pin(data_fd, fd);
    if (st.st_size + (off_t) strlen(text) >= LZ_JOURNAL_FILE_SIZE)
        rotate(data_fd, fd, &st);
    return true;
}

bool lz_journal_start(int data_fd, const LzVerdict *run, int64_t latency, GError **error) {
    LzWriter *writer = begin(run, "start");
    lz_writer_bool(writer, "pooled", run->pooled);
    lz_writer_known(writer, "latency_us", latency);
    return append(data_fd, writer, false, error);
}

bool lz_journal_note(int data_fd, const LzVerdict *run, const char *event, const LzPair *details, GError **error) {
    LzWriter *writer = begin(run, event);
    for (const LzPair *detail = details; detail->key; detail++)
        if (detail->value)
            lz_writer_text(writer, detail->key, detail->value, -1);
    return append(data_fd, writer, lz_kept_wants(event), error);
}

bool lz_journal_count(int data_fd, const LzVerdict *run, const char *event, const LzTally *news, const char *hint,
                      GError **error) {
    LzWriter *writer = begin(run, event);
    lz_writer_string(writer, "kind", news->kind);
    lz_writer_string(writer, g_str_equal(event, "escape") ? "syscall" : "target", news->name);
    lz_writer_number(writer, "count", news->count);
    lz_writer_string(writer, "hint", hint);
    return append(data_fd, writer, lz_kept_wants(event), error);
}

bool lz_journal_end(int data_fd, const LzVerdict *run, GError **error) {
    LzWriter *writer = begin(run, "end");
    lz_verdict_write(run, "verdict", writer);
    bool is_written = append(data_fd, writer, run->escape_attempts.count > 0, error);
    clear_up_dropped(data_fd);
    return is_written;
}
