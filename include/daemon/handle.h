/* One sandbox, as a client of its supervisor sees it, in glib's main loop. protocol/messages.h has what the two say.
 *
 * No function here calls back before it returns. */
#pragma once

#include "daemon/fault.h"
#include "events/verdict.h"
#include "protocol/connection.h"

/* A handle only moves down this list, and may skip states. */
typedef enum {
    LZ_HANDLE_STARTING, /* The supervisor has not spoken yet. Requests can be sent already. */
    LZ_HANDLE_READY,
    LZ_HANDLE_ENDING, /* It is being removed, or could not be made. */
    LZ_HANDLE_ENDED,  /* Its verdict has come, and no channel is open any more. It is being taken apart. */
    LZ_HANDLE_GONE,   /* The connection has closed. The handle is freed once its watchers have been told. */
} LzHandleState;

typedef struct {
    int64_t memory, pids;
} LzShare;

/* Others only read it. */
typedef struct {
    const char *id;
    LzHandleState state;

    /* The latest, without its verdict. The strings last until the next comes. The policy, the tier and the limits
     * are known from the launch, and the agent from the claim. */
    LzSandboxStatus status;

    LzVerdict verdict;   /* The sandbox's own. Without an id until ENDED, and for good if its supervisor is killed. */
    const char *failure; /* Why it could not be made, or NULL. */
    LzShare booked;      /* Of the node's budget. admission.c sets this. */

    LzArena *arena, *status_arena;
    LzConnection *connection;
    GHashTable *channels; /* The open ones, by number. */
    uint32_t last_channel;
    GHookList watchers;
} LzHandle;

/* ---- handle.c ---- */

/* Takes over the connection to the supervisor. policy is NULL for a sandbox that we have not launched. */
LzHandle *lz_handle_new(int fd, const char *id, const LzPolicy *policy);

/* Whether it is lasting, and has not begun to end. */
bool lz_handle_is_lasting(const LzHandle *handle);

/* Kills what runs there. left_out may be NULL. Does nothing to one that is ending already. */
void lz_handle_remove(LzHandle *handle, const LzRemove *left_out);

/* For on_lost: why the sandbox is no more, and the fault that goes with that. */
LzFault lz_handle_explain_end(const LzHandle *handle, LzArena *arena, const char **out_text);

/* The same words, for a sandbox of which only the verdict is left. */
const char *lz_handle_explain_verdict(LzArena *arena, const char *id, const LzVerdict *verdict);

/* A watcher is told, in the order in which they came, when the handle becomes READY, ENDED and GONE. */
typedef void LzHandleWatcher(LzHandle *handle, void *data);
void lz_handle_watch(LzHandle *handle, LzHandleWatcher *watcher, void *data);
void lz_handle_unwatch(LzHandle *handle, LzHandleWatcher *watcher, void *data);

/* ---- channel.c ---- */

/* One request. Its user owns the memory, sets the first group, and keeps it in place while it is open. It is closed
 * just before on_frame gets its last frame, and before on_lost, so either may then free it or open it again. */
typedef struct LzChannel LzChannel;
struct LzChannel {
    void (*on_frame)(LzChannel *channel, const LzFrame *frame);
    void (*on_lost)(LzChannel *channel, const LzHandle *handle); /* The sandbox has ended first. May be NULL. */
    void *data;
    bool only_forwards; /* As for a connection. */

    LzHandle *handle; /* NULL unless it is open. */
    uint32_t number;
    LzMessageType request;
    bool is_detached;
    int64_t credit; /* For input. A CREDIT is added before on_frame sees it. */
};

/* type is START, ATTACH, LIST, QUERY, EXTEND or CLAIM. It fails if the sandbox is ending, or the message too large. */
bool lz_channel_open(LzChannel *channel, LzHandle *handle, LzMessageType type, const void *message, GError **error);

/* These do nothing to a channel that is closed. The last sends as much INPUT as there is credit for, and says how
 * much that was. */
void lz_channel_send(LzChannel *channel, LzMessageType type, const void *message);
void lz_channel_send_number(LzChannel *channel, LzMessageType type, int64_t value);
size_t lz_channel_write(LzChannel *channel, const void *data, size_t size);

/* Cancels the request, if it is open. Nothing more is heard of it. */
void lz_channel_close(LzChannel *channel);

/* Whether a command that is not detached, or a file operation, is under way. */
bool lz_handle_is_busy(const LzHandle *handle);

/* For a FAILED frame. */
LzFault lz_fault_of_cause(uint32_t cause);

/* ---- launch.c. Has the launcher fork supervisors, and starts that whenever there is none ---- */

void lz_launch_open(const char *root, const char *data, const char *url);

/* With the policy's limits as they are. */
LzHandle *lz_launch_sandbox(const LzPolicy *policy, bool is_pooled, GError **error);

/* Removes what killed supervisors have left. */
void lz_launch_sweep(void);

/* Where a node has a url, its ids end in a tag of that. */
bool lz_launch_id_is_foreign(const char *id);
