/* The manager's HTTP side. man/lazaret-api.7.md describes the API, and config/api/openapi.yaml defines it. */
#pragma once

#include "manager/manager.h"

#include <libsoup/soup.h>

/* peers.c. One connection, which carries one request. */
typedef struct {
    GSocket *socket;
    GIOStream *stream;
    bool is_remote;
    uid_t uid; /* If it is not. */
    guint timer;
    int64_t deadline;
    bool is_sending, is_refused;
} LzPeer;

bool lz_peers_listen(const LzSettings *settings, SoupServer *server, GError **error);
LzPeer *lz_peer_of(SoupServerMessage *message);

/* Gives it a deadline. The second moves that on for bytes that it has sent or read, and the third lifts it. */
void lz_peer_expect(LzPeer *peer);
void lz_peer_allow(LzPeer *peer, size_t size);
void lz_peer_relax(LzPeer *peer);

/* Answers at once, which libsoup would do only after the whole request, and ends the connection. */
void lz_peer_refuse(LzPeer *peer, LzFault fault, const char *detail);

/* tokens.c */
typedef struct {
    const char *agent, *token;
    LzStrings policies;
} LzToken;

bool lz_tokens_load(const char *path, GError **error); /* On failure there are none. */
const LzToken *lz_tokens_find(const char *bearer);     /* Good until the next load. */

/* One request. Its route must end it, now or later, and may not use it after that. */
typedef struct LzExchange LzExchange;
struct LzExchange {
    LzArena *arena;
    SoupServerMessage *message;
    LzPeer *peer;
    const LzSettings *settings;
    const char *caller;    /* A token's agent, or "uid:NUMBER". */
    LzStrings policies;    /* Those that a token may use. Without items, all. */
    bool is_operator;      /* Whether it is our own user, on the unix socket. */
    const char *id, *path; /* From the URL. */
    GBytes *body;
    void (*on_hangup)(LzExchange *exchange);
    void (*on_caught_up)(LzExchange *exchange); /* When every streamed line has been written. */
    void *data;

    unsigned lines_unsent;
    GSocketAddress *address; /* Keeps the peer. */
    guint watch;
    size_t held; /* Bytes of the request, and then of its answer too. */
    bool is_paused, is_over;
};
typedef bool LzRoute(LzExchange *exchange, GError **error); /* If it fails, the error is the answer. */

/* http.c */
bool lz_http_open(const LzSettings *settings, GError **error);
unsigned lz_http_count_busy(void);

/* exchange.c. These take over body and text. The last adds a line to a streamed answer. */
void lz_exchange_end(LzExchange *exchange, guint status, const char *type, GBytes *body);
void lz_exchange_end_json(LzExchange *exchange, guint status, char *text);
void lz_exchange_refuse(LzExchange *exchange, LzFault fault, const char *detail);
void lz_exchange_stream(LzExchange *exchange, char *line);

/* What all of them hold together is bounded. */
#define LZ_NO_ROOM "too many large requests and answers are on their way"
void lz_exchange_hold(LzExchange *exchange, size_t size);
void lz_exchange_let_go(LzExchange *exchange);
bool lz_exchanges_have_room(void);

/* Whether what belongs to this agent is the caller's to reach. */
bool lz_exchange_reaches(const LzExchange *exchange, const char *agent);

/* request.c. Each reads the body into a task. */
typedef struct {
    const char *id;
    bool streams;
} LzWishes;
typedef enum { LZ_FOR_RUN, LZ_FOR_CREATE, LZ_FOR_EXEC } LzRequestKind;
bool lz_request_read(const LzExchange *exchange, LzRequestKind kind, LzTask *task, LzWishes *out, GError **error);

/* answer.c. These return JSON, to be freed. Without a task, the output is null. */
char *lz_answer_problem(LzFault fault, const char *detail);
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
void lz_lasting_adopt_all(const char *root);
