/* The JSON of an execution, and of what comes of it. */
#pragma once

#include "api/http.h"
#include "daemon/daemon.h"

/* ---- execution_request.c ---- */

typedef enum { LZ_FOR_RUN, LZ_FOR_CREATE, LZ_FOR_EXEC, LZ_FOR_PROCESS } LzRequestKind;

/* What is for the route, and not for the sandbox. */
typedef struct {
    const char *id; /* Of a run. */
    bool streams;   /* An exec's answer. */
} LzRequestOptions;

/* Reads the body into the execution's request. A run and a create get the policy and the claim, and the caller's
 * right to them is checked; sandbox is NULL. An exec and a process have their limits checked against the sandbox's.
 * A process is detached, and keeps its input open unless it has "stdin". So does an exec with "interactive". */
bool lz_request_read(const LzHttpRequest *request, LzRequestKind kind, const LzHandle *sandbox, LzExecution *execution,
                     LzRequestOptions *out, GError **error);

/* ---- execution_answer.c. Those that return JSON leave it to be freed ---- */

/* id replaces the verdict's, unless it is NULL. Without an execution, the output and the files are null. */
char *lz_answer_result(const LzVerdict *verdict, const char *id, const LzExecution *execution);

/* Writes "stdout" or "stderr", and the same with "_base64" if it is not text. */
void lz_answer_write_stream(LzWriter *writer, int stream, const void *data, size_t size);

/* How many of these bytes come before a character that is cut in two. */
size_t lz_answer_count_whole(const void *data, size_t size);

/* Takes from a streamed execution's output what can be sent, which at the end is all. NULL if that is nothing. */
char *lz_answer_piece(LzExecution *execution, int stream, bool is_end);

/* Ends the request, for an execution that has a fault and no verdict. */
void lz_answer_refusal(LzHttpRequest *request, const LzExecution *execution);

/* Fails, for a lasting sandbox that is not there or not the caller's: with 421 if the id is another node's, and
 * otherwise with 404. That says why the sandbox has ended, if it was the caller's. */
bool lz_answer_absent(const LzHttpRequest *request, const char *id, GError **error);

/* ---- ids.c. Remembers which sandbox has had a run whose id the caller chose. key stands for both ---- */

bool lz_ids_open(const char *data, GError **error);
bool lz_ids_put(const char *key, const char *sandbox, const char *digest, GError **error);
bool lz_ids_get(LzArena *arena, const char *key, const char **out_sandbox, const char **out_digest, GError **error);
void lz_ids_drop(const char *key);
void lz_ids_forget_old(void);
