/* What the data directory keeps of runs: a verdict each, and the journal. No writer ever waits for another. */
#pragma once

#include "events/verdict.h"

enum { LZ_JOURNAL_FILES = 4, LZ_JOURNAL_FILE_SIZE = 4 << 20 };

/* store.c. Makes the directory if need be. */
bool lz_store_open(const char *path, int *out_fd, GError **error);

/* With held_fd, which starts as -1, the file stays locked through it. So a reader sees that its writer is alive. */
bool lz_store_put(int data_fd, const LzVerdict *verdict, int *held_fd, GError **error);

/* For a run that has no watch to do it: stores the verdict and the last event, as far as that can be done. */
void lz_store_end(const char *path, const LzVerdict *verdict);

/* Does that for a sandbox whose supervisor was killed, and nothing for any other. Of several callers only one does. */
void lz_store_record_loss(int data_fd, const char *id);

/* Like lz_store_end(), for a run that never began. */
void lz_store_failure(LzArena *arena, const char *path, LzVerdict *verdict, LzReason reason, const char *message);

/* The second takes the start of an id. */
bool lz_store_get(LzArena *arena, const char *path, const char *id, LzVerdict *out, GError **error);
bool lz_store_find(LzArena *arena, const char *path, const char *start, LzVerdict *out, GError **error);
bool lz_store_has(int data_fd, const char *id);

/* For a sandbox that nobody has used. */
void lz_store_drop(int data_fd, const char *id);

/* Removes the verdicts of the runs that had ended by then, except those whose ids are in the set. */
void lz_store_forget(int data_fd, time_t until, GHashTable *except);

/* journal.c. The name of a file, to be freed. Age 0 is the one that is being written. */
char *lz_journal_name(int age);

/* Each appends one event about the run. A latency is in microseconds, or negative. details end with a zeroed row. */
bool lz_journal_start(int data_fd, const LzVerdict *run, int64_t latency, GError **error);
bool lz_journal_note(int data_fd, const LzVerdict *run, const char *event, const LzPair *details, GError **error);
bool lz_journal_count(int data_fd, const LzVerdict *run, const char *event, const LzTally *news, const char *hint,
                      GError **error);
bool lz_journal_end(int data_fd, const LzVerdict *run, GError **error);
