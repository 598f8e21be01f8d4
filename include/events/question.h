/* Asking a person. Whoever is about to do the thing asks, keeps the deadline, and records the answer.
 *
 * An *approver* listens on a socket for questions: the manager's in the data directory, or else that of "sandbox run"
 * in the container's. Each question is one connection:
 *
 *   asker     a memory file with the question's JSON, which man/lazaret-api.7.md describes
 *   approver  one byte that is an LzAnswer, and then the person's name
 *   asker     one byte, once that is in the journal
 *
 * The asker withdraws by hanging up. If the approver does, the answer is LZ_NO_APPROVER. */
#pragma once

#include "base/json.h"
#include "events/verdict.h"

#define LZ_APPROVER_SOCKET "ask.sock"

/* An approver may be newer than who asks, so these stay as they are. It gives the first three, and the last. */
typedef enum {
    LZ_ALLOW_ONCE = 1,
    LZ_ALLOW_SANDBOX,
    LZ_DENY,
    LZ_TOO_LATE,
    LZ_NO_APPROVER,
    LZ_WITHDRAWN,
    LZ_TOO_MANY
} LzAnswer;

static inline bool lz_answer_allows(LzAnswer answer) {
    return answer == LZ_ALLOW_ONCE || answer == LZ_ALLOW_SANDBOX;
}

typedef struct {
    int data_fd;
    const LzVerdict *run;
    const char *kind; /* "run" or "connection". */
    char target[300]; /* For the journal: the host and port, or how the command starts. */
    char id[17];
    int connection_fd;
    bool is_on_terminal;
    bool spares_journal; /* Whether it is recorded only if a person answers. */
    int64_t deadline;
} LzQuestion;

/* question.c. Returns the JSON so far, within its object. */
LzWriter *lz_question_begin(LzQuestion *question, int64_t patience);

/* Ends the JSON, and returns it as a memory file or -1. */
int lz_question_finish(LzWriter *writer);

/* False if no approver takes it. container_fd may be -1. */
bool lz_question_send(LzQuestion *question, int container_fd, int json_fd);

/* Takes the answer if there is one, or else otherwise, records that, and hangs up. */
LzAnswer lz_question_close(LzQuestion *question, LzAnswer otherwise);

/* Waits, and then does the same. It is withdrawn if cancel_fd, which may be -1, becomes readable. */
LzAnswer lz_question_await(LzQuestion *question, int cancel_fd);

/* For an approver. The first returns the JSON, to be freed, or NULL. */
char *lz_approver_receive(int connection_fd);
bool lz_approver_answer(int connection_fd, LzAnswer answer, const char *by);

/* question_text.c. For a terminal, to be freed. */
char *lz_question_format(const LzJson *question);
