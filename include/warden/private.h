/* The warden's process. For src/warden only. */
#pragma once

#include "egress/proxy.h"
#include "policy/calls.h"
#include "warden/offences.h"
#include "warden/view.h"
#include "warden/warden.h"

#include <poll.h>

enum { LZ_AGENT_SIZE = 128 };

/* What only an owner can know, before a command and after it. */
typedef struct {
    LzLimits limits;
    bool pooled;
    bool is_timed;    /* Whether the owner keeps the deadline, so as to spare the sandbox. Ours then comes later. */
    bool is_refused;  /* If so, nothing starts, and an end follows. */
    int64_t asked_at; /* 0 unless the sandbox was made or taken for this command. */
    char agent[LZ_AGENT_SIZE];
} LzBeginning;

typedef enum { LZ_END_ALL, LZ_END_COMMAND, LZ_END_IDLE, LZ_END_LIFETIME, LZ_END_UNUSED } LzEndKind;

typedef struct {
    uint32_t reason; /* LZ_REASON_NONE, unless it ended the run itself. */
    int32_t status;  /* As wait() gives it, or -1. */
    bool truncated;
    uint8_t kind; /* LzEndKind. After the end of only a command, another may begin. */
    char hint[LZ_HINT_SIZE];
    bool hit_memory : 1, hit_pids : 1; /* Inside an engine. */
    bool lost_engine : 1;
} LzEnding;

/* In the container's directory. Each connection carries one request, and the answer is text. */
#define LZ_WARDEN_SOCKET "warden.sock"
typedef enum {
    LZ_ASK_LISTENER,
    LZ_ASK_WORKSPACE,
    LZ_ASK_START,
    LZ_ASK_END,
    LZ_ASK_PROXY,
    LZ_ASK_SOCKETS,
    LZ_ASK_LEAD,
    LZ_ASK_FOLLOW,
    LZ_ASK_BEGIN,
    LZ_ASK_QUESTIONS,
    LZ_ASK_COUNT_CAPABILITIES,
    LZ_ASK_COUNT_NAMESPACE,
} LzWardenAsk; /* New ones go last: a warden may be older than who asks. */

typedef struct {
    LzWardenAsk kind;
    LzEnding ending;
    LzBeginning beginning; /* Not sent with any other kind, so that the size stays what older wardens expect. */
} LzWardenRequest;

/* The first rows of what the warden polls. The listeners follow. */
enum {
    LZ_WATCH_SOCKET,
    LZ_WATCH_INIT,
    LZ_WATCH_OWNER,
    LZ_WATCH_PROXY,
    LZ_WATCH_DIALLER,
    LZ_WATCH_FOLLOWERS,
    LZ_WATCH_ASKER,
    LZ_WATCH_QUESTIONS,
    LZ_WATCH_FIXED = LZ_WATCH_QUESTIONS + LZ_MAX_QUESTIONS
};

typedef struct {
    LzQuestion question;
    LzEndpoint endpoint;
} LzHeld;

enum { LZ_IP_FAMILIES = 2 };
typedef struct {
    bool is_watched;
    int fds[LZ_IP_FAMILIES];
    uint64_t unrouted; /* Packets, at the last reading. */
    bool was_tried;    /* Since the one before. */
} LzClosedNetwork;

struct LzWatch {
    LzArena *arena; /* Of one command. */
    const LzWarden *warden;
    const LzPolicy *policy;
    LzLimits limits; /* Those of the command. */
    int64_t grace;
    LzContainer *container;
    GArray *polled;
    int data_fd, verdict_fd, workspace_fd;
    uint64_t oom_kills;
    LzUsage before; /* When the command began. */

    /* Monotonic times, or 0. */
    int64_t started, ended, last_oom, proxy_ended, last_told;
    LzReason cause; /* Why we killed it. */
    bool froze;
    bool rests;   /* Whether the verdict is only of one command. */
    bool follows; /* Whether it hears of the proxy from another warden: see pod.c. */
    GArray *followers;
    LzHeld held[LZ_MAX_QUESTIONS];

    LzView view;
    LzClosedNetwork closed_network;

    LzVerdict verdict;
    char hint[LZ_HINT_SIZE];
    char agent[LZ_AGENT_SIZE];
    LzTallies told; /* How much of each count the journal has. */
    unsigned events_left[LZ_CALL_ESCAPE + 1];
    unsigned targets; /* How many different ones of egress the verdict names. */
    bool unsaved;
    LzOffences offences;
    LzPairs hints;           /* By the name of what was denied. */
    int64_t workspace_bytes; /* The most that was seen in use. */
};

#define lz_watch_row(watch, index) (&g_array_index((watch)->polled, struct pollfd, index))

/* watch.c */
bool lz_watch_open(LzGuard *guard, LzContainer *container, GError **error);
void lz_watch_serve(LzGuard *guard);
void lz_watch_poll_too(LzWatch *watch, int fd);
void lz_watch_note_start(LzWatch *watch, int64_t asked_at);
void lz_watch_conclude(LzWatch *watch, const LzEnding *ending);

/* Does what on_escape says, and counts the attempt. A container that cannot be frozen is killed. */
void lz_watch_escape(LzWatch *watch, const char *kind, const char *name);

/* requests.c */
void lz_watch_answer_request(LzWatch *watch);

/* traffic.c. The first counts one report, and is false if there was none. */
bool lz_watch_hear_proxy(LzWatch *watch);
void lz_watch_count_refusal(LzWatch *watch, LzRuling ruling, const LzEndpoint *endpoint);
void lz_watch_drain_proxy(LzWatch *watch);
void lz_watch_drop_proxy(LzWatch *watch);
bool lz_watch_enter_network(LzWatch *watch);
void lz_watch_give_socket(LzWatch *watch);

/* pod.c. The first four are for the pause container's warden, and the others for those that follow it. */
bool lz_watch_lead(LzWatch *watch, int *fd);
void lz_watch_pass_on(LzWatch *watch, const LzProxyReport *report);
void lz_watch_hear_followers(LzWatch *watch);
void lz_watch_dismiss_followers(LzWatch *watch);
void lz_watch_greet_leader(LzWatch *watch);
void lz_watch_leave_leader(LzWatch *watch);

/* questions.c */
void lz_watch_attend_questions(LzWatch *watch);
void lz_watch_withdraw_questions(LzWatch *watch);

/* closed_network.c. The first is for when the container has its namespaces, and the second for each command's end. */
void lz_watch_open_network_counters(LzWatch *watch);
void lz_watch_read_network_counters(LzWatch *watch);

/* calls.c. Answers one call that the listener has heard of. */
void lz_watch_answer(LzWatch *watch, int listener);

/* tally.c. The first starts a new verdict. */
void lz_watch_reset(LzWatch *watch);
void lz_watch_count(LzWatch *watch, LzCallClass class, const char *kind, const char *name);
void lz_watch_deny(LzWatch *watch, const char *kind, const char *name, const char *advice); /* That may be NULL. */
const char *lz_watch_explain(const LzWatch *watch, const char *name);
void lz_watch_hit(LzWatch *watch, const char *limit);
void lz_watch_look(LzWatch *watch);
bool lz_watch_has_spare_events(const LzWatch *watch, LzCallClass class);
void lz_watch_tell_rest(LzWatch *watch, bool is_due);

/* hint.c. fatal_limit is the one that ended the run, or NULL. */
void lz_watch_update_hint(LzWatch *watch, const char *fatal_limit, bool lost_engine);

/* judge.c. Fills in the reason, the status and the hint. ending is NULL if there is no owner. */
void lz_watch_judge(LzWatch *watch, const LzEnding *ending);
