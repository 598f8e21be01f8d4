/* How a run went. man/lazaret-verdict.5.md describes the format. */
#pragma once

#include "base/error.h"
#include "base/writer.h"

/* Raise it with any change that an older lazaret would misread, and keep reading the older ones. */
#define LZ_EVENTS_VERSION 1

/* The hints for a run that is lost. */
#define LZ_WARDEN_LOST "the warden was killed, so the end of the run was not seen"
#define LZ_SUPERVISOR_LOST "the process that ran the sandbox was killed"

/* A hint may quote what a pod's author wrote, and must not flood the journal. */
enum { LZ_HINT_SIZE = 1024 };

typedef enum {
    LZ_REASON_NONE, /* It is still running. */
    LZ_REASON_EXITED,
    LZ_REASON_SIGNALED,
    LZ_REASON_TIMEOUT,
    LZ_REASON_OOM,
    LZ_REASON_OUTPUT,
    LZ_REASON_ESCAPE,
    LZ_REASON_CANCELLED,
    LZ_REASON_REFUSED,
    LZ_REASON_LOST,
    LZ_REASON_SETUP_FAILED,
} LzReason;
extern const LzName lz_reason_names[];

typedef struct {
    const char *kind, *name;
    uint64_t count;
} LzTally;
typedef LZ_LIST(LzTally) LzTallies;

typedef struct {
    const char *path, *why;
} LzLeftOutFile;
typedef LZ_LIST(LzLeftOutFile) LzLeftOutFiles;

/* What is not known is NULL, -1, or a list without items. */
typedef struct {
    const char *id, *policy, *started_at;
    const char *tier;      /* NULL stands for "process". */
    const char *namespace; /* Of a pod. */
    const char *agent;     /* Who asked for it. */
    const char *process;   /* The id of a command in a lasting sandbox. */
    bool is_pause;         /* Only the journal tells this. */
    uint32_t reason;       /* LzReason. */
    int64_t exit_code, signal, wall_ms, cpu_ms, peak_memory_bytes;
    bool pooled, truncated;
    LzStrings limits_hit, enforced;
    LzTallies escape_attempts, denied;
    LzLeftOutFiles files_left_out; /* Only a sandbox has the list. */
    const char *hint;
} LzVerdict;

extern const LzVerdict lz_verdict_unknown;

/* Nothing has happened yet. */
LzVerdict lz_verdict_new(LzArena *arena, const char *id);
void lz_verdict_set_policy(LzVerdict *verdict, const char *name, uint32_t tier);

/* The same for a sandbox, whose verdict always has files_left_out. */
LzVerdict lz_verdict_new_for_sandbox(LzArena *arena, const char *id);

/* Sets files_left_out from two lists of one length, of any bytes. What is not UTF-8, and control characters, are shown
 * as \xNN. Long texts are cut, and after LZ_MAX_LEFT_OUT files a last entry, with an empty path, counts the others. */
enum { LZ_MAX_LEFT_OUT = 100 };
void lz_verdict_set_left_out(LzArena *arena, LzVerdict *verdict, LzStrings paths, LzStrings reasons);

void lz_verdict_write(const LzVerdict *verdict, const char *key, LzWriter *writer);
void lz_verdict_write_members(const LzVerdict *verdict, LzWriter *writer);
char *lz_verdict_format(const LzVerdict *verdict);
bool lz_verdict_parse(LzArena *arena, const char *text, LzVerdict *out, GError **error);

/* For a run whose warden or supervisor is gone: what it had counted still holds, but that it had counted nothing says
 * little. */
void lz_verdict_lose(LzVerdict *verdict, const char *hint);
