/* One sandbox, as the caller of its owner sees it, in glib's main loop. sandbox/line.h has what the two say. */
#pragma once

#include "events/verdict.h"
#include "runtime/relay.h"
#include "sandbox/line.h"

/* The most of a request, of a command's output, and of the files that come back. */
enum { LZ_MAX_BODY = 64 << 20 };

/* Why a task was not done. These are HTTP's numbers, and a GError's code is their negative. */
typedef enum {
    LZ_FAULT_NONE,
    LZ_FAULT_REQUEST = 400,
    LZ_FAULT_UNKNOWN_CALLER = 401,
    LZ_FAULT_FORBIDDEN = 403,
    LZ_FAULT_ABSENT = 404,
    LZ_FAULT_METHOD = 405,
    LZ_FAULT_SLOW = 408,
    LZ_FAULT_CONFLICT = 409,
    LZ_FAULT_FORGOTTEN = 410,
    LZ_FAULT_TOO_LARGE = 413,
    LZ_FAULT_ELSEWHERE = 421,
    LZ_FAULT_BUSY = 429,
    LZ_FAULT_OURS = 500,
    LZ_FAULT_CLOSING = 503,
} LzFault;

typedef struct LzBox LzBox;
typedef struct LzTask LzTask;

/* An errand, and what comes of it. Its maker sets the first group, and frees it no sooner than in on_done. */
struct LzTask {
    LzArena *arena;
    LzErrand errand;
    const char *policy; /* For one that is yet to get a sandbox. */
    LzParcel input;
    bool wants_names;                               /* Of the files in a directory, and not their bytes. */
    bool (*on_place)(LzTask *task, GError **error); /* The last word before it starts. May be NULL. */
    void (*on_output)(LzTask *task, int stream);    /* May take from output. May be NULL. */
    void (*on_done)(LzTask *task);
    void *data;

    LzBox *box;
    GByteArray *output[LZ_STREAMS];
    GArray *files;     /* Of LzParcel. */
    LzVerdict verdict; /* Without an id if there is none. */
    bool was_taken;
    LzFault fault;
    const char *failure;
    int retry_after;  /* In seconds, if it is a breaker that has refused it. */
    const char *hint; /* For its verdict, should that say no more than that it was cancelled. */
};

/* task.c */
LzTask *lz_task_new(void (*on_done)(LzTask *task), void *data);
void lz_task_free(LzTask *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LzTask, lz_task_free)

/* Checks a path that a caller gave, and gives it as a name below the workspace. */
bool lz_task_name_file(LzTask *task, const char *path, bool is_output, const char **out, GError **error);

LzFault lz_fault_of(const GError *error);

/* Only the first is kept. */
void lz_task_blame(LzTask *task, LzFault fault, const char *failure);
/* Blames it and ends it, which may free it. */
void lz_task_refuse(LzTask *task, LzFault fault, const char *failure);
void lz_task_take_file(LzTask *task, const char *name, int fd);

typedef struct {
    int64_t memory, pids;
} LzShare;

struct LzBox {
    LzArena *arena;
    LzCard card; /* The id, the policy and the limits are known from the start. */
    bool is_ready, is_spent;
    bool tests_node; /* Whether a failure to make it is the node's fault, and not of limits that its caller chose. */
    const char *failure;                         /* Why it could not be made. */
    void (*on_change)(LzBox *box, bool is_gone); /* When it has shown its card, and just before it is freed. */
    struct LzStock *stock;                       /* While it is in a pool. */
    LzShare booked;                              /* Of the budget, once it is admitted. */
    GQueue mourners;                             /* Tasks that are done when it is gone. admission.c sees to that. */

    int fd;
    guint parting;
    GQueue tasks;
    struct {
        int fd;
        guint watch;
    } pipes[LZ_STREAMS];
    uint64_t input_sent, output_left;
    bool is_busy,
        has_told; /* Whether the first task has been sent, and whether the owner knows that its output is over. */
};

/* nursery.c. With the policy's limits as they are. */
void lz_boxes_open(const char *root, const char *data, const char *url);
LzBox *lz_box_make(const LzPolicy *policy, bool is_warm, GError **error);
void lz_boxes_sweep(void);

/* Where a node has a url, its ids end in a tag of that. */
bool lz_box_id_is_foreign(const char *id);

/* box.c. Takes over the line. */
LzBox *lz_box_new(int line_fd, const char *id);
bool lz_box_is_lasting(const LzBox *box);
void lz_box_submit(LzBox *box, LzTask *task);

/* on_done still comes, and for one that had not begun at once. */
void lz_box_cancel(LzTask *task);
void lz_box_remove(LzBox *box);

/* streams.c. For box.c. */
void lz_streams_take(LzBox *box, int stream, int fd);
void lz_streams_close(LzBox *box);
void lz_box_tell(const LzBox *box, char kind, int fd);
