/* The manager's HTTP side. man/lazaret-api.7.md describes the API, and config/api/openapi.yaml defines it. */
#pragma once

#include "daemon/manager.h"

#include <libsoup/soup.h>

/* doors.c. A socket or a port. */
typedef struct {
    SoupServer *server;
    int64_t patience;
    bool is_admin, is_remote;
    GSocketListener *listener;
    GTlsCertificate *certificate; /* Or NULL. */
    const char *path;
    unsigned peers;   /* Each has a limit of its own, so that strangers at one cannot shut out those at another. */
    GQueue strangers; /* The remote ones that are yet to show a token, oldest first. */
} LzDoor;

bool lz_doors_open(const LzManagerOptions *settings, SoupServer *server, GError **error);
void lz_doors_remove(void);

/* peers.c. One connection, which carries one request. */
typedef struct {
    GSocket *socket;
    GIOStream *stream;
    LzDoor *door;
    uid_t uid; /* If that is not remote. */
    guint timer;
    int64_t deadline;
    bool is_sending, is_refused;
} LzPeer;

gboolean lz_peer_greet(GSocketService *service, GSocketConnection *connection, GObject *source, LzDoor *door);
LzPeer *lz_peer_of(SoupServerMessage *message);
void lz_peer_trust(LzPeer *peer);

/* Gives it a deadline. The second moves that on for bytes that it has sent or read, and the third lifts it. */
void lz_peer_expect(LzPeer *peer);
void lz_peer_allow(LzPeer *peer, size_t size);
void lz_peer_relax(LzPeer *peer);

/* Answers at once, which libsoup would do only after the whole request, and ends the connection. */
void lz_peer_refuse(LzPeer *peer, LzFault fault, const char *detail);

typedef enum { LZ_STRANGER = 1, LZ_CALLER = 2, LZ_SCRAPER = 4, LZ_ADMIN = 8 } LzCallerRole;

/* tokens.c. Each side has its own. The callers' are to be loaded first. */
typedef struct {
    const char *name, *token;
    uint32_t role;
    LzStrings policies;
} LzToken;

bool lz_tokens_load(bool is_admin, const char *path, GError **error); /* With NULL, and on failure, there are none. */
const LzToken *lz_tokens_find(bool is_admin, const char *bearer);     /* Good until the next load. */

/* One request. Its route must end it, now or later, and may not use it after that. */
typedef struct LzExchange LzExchange;
struct LzExchange {
    LzArena *arena;
    SoupServerMessage *message;
    LzPeer *peer;
    const LzManagerOptions *settings;
    const char *caller; /* A token's name, or "uid:NUMBER". */
    LzCallerRole role;
    LzStrings policies;    /* Those that a token may use. Without items, all. */
    bool is_operator;      /* Whether it is our own user, on the unix socket. */
    const char *id, *path; /* From the URL. */
    GBytes *body;
    void (*on_hangup)(LzExchange *exchange);
    void (*on_caught_up)(LzExchange *exchange); /* When every streamed line has been written. */
    void *data;

    int retry_after; /* As a task has it. */
    unsigned lines_unsent;
    GSocketAddress *address; /* Keeps the peer. */
    guint watch;
    size_t held; /* Bytes of the request, and then of its answer too. */
    bool is_paused, is_over;
};
typedef bool LzRoute(LzExchange *exchange, GError **error); /* If it fails, the error is the answer. */

/* caller.c. roles are those that a route serves. */
void lz_caller_identify(LzExchange *exchange);
bool lz_caller_may(const LzExchange *exchange, uint32_t roles, GError **error);
bool lz_caller_is_still_admin(const LzExchange *exchange);

/* http.c */
bool lz_http_open(const LzManagerOptions *settings, GError **error);
unsigned lz_http_count_busy(void);

/* exchange.c. These take over body and text. The last adds a line to a streamed answer. */
void lz_exchange_end(LzExchange *exchange, guint status, const char *type, GBytes *body);
void lz_exchange_end_json(LzExchange *exchange, guint status, char *text);
void lz_exchange_refuse(LzExchange *exchange, LzFault fault, const char *detail);
void lz_exchange_refuse_task(LzExchange *exchange, const LzTask *task);
void lz_exchange_stream(LzExchange *exchange, const char *type, char *line);

/* What all of them hold together is bounded. */
#define LZ_NO_ROOM "too many large requests and answers are on their way"
void lz_exchange_hold(LzExchange *exchange, size_t size);
void lz_exchange_let_go(LzExchange *exchange);
bool lz_exchanges_have_room(void);

/* Whether what belongs to this agent is the caller's to reach. */
bool lz_exchange_reaches(const LzExchange *exchange, const char *agent);

/* request.c. The first reads any body, and the second one into a task. */
bool lz_request_parse(const LzExchange *exchange, LzArena *arena, const LzType *type, void *out, GError **error);
typedef struct {
    const char *id;
    bool streams;
} LzWishes;
typedef enum { LZ_FOR_RUN, LZ_FOR_CREATE, LZ_FOR_EXEC } LzRequestKind;
bool lz_request_read(const LzExchange *exchange, LzRequestKind kind, LzTask *task, LzWishes *out, GError **error);

/* answer.c. These return JSON, to be freed. Without a task, the output is null. */
char *lz_answer_problem(LzFault fault, const char *detail, bool is_breakers);
char *lz_answer_result(const LzVerdict *verdict, const char *id, const LzTask *task);

/* Takes from the task's output what can be sent, which at the end is all. NULL if that is nothing. */
char *lz_answer_piece(LzTask *task, int stream, bool is_end);

/* runs.c */
LzRoute lz_route_run, lz_route_get_run, lz_route_cancel_run;

/* ids.c. Remembers which sandbox has had a run whose id the caller chose. key stands for both. */
bool lz_ids_open(const char *data, GError **error);
bool lz_ids_put(const char *key, const char *sandbox, const char *digest, GError **error);
bool lz_ids_get(LzArena *arena, const char *key, const char **out_sandbox, const char **out_digest, GError **error);
void lz_ids_drop(const char *key);
void lz_ids_forget_old(void);

/* lasting.c */
LzRoute lz_route_create, lz_route_list, lz_route_show, lz_route_remove, lz_route_exec, lz_route_get_file,
    lz_route_put_file;
void lz_lasting_adopt_all(const char *root, const char *data);
