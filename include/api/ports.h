/* The route ports/PORT/PATH, which leads to a server in a sandbox. That server is hostile.
 *
 *   ports.c          one request and its answer
 *   port_headers.c   which headers pass. These rules make no system call
 *   port_tunnel.c    the connection after an upgrade */
#pragma once

#include "api/sandboxes.h"

LzRouteFunction lz_route_port;

/* ---- port_headers.c ---- */

typedef struct {
    const char *prefix; /* "/v1/sandboxes/ID/ports/PORT" */
    unsigned port;
    const char *target; /* The path and the query below that, as they were sent. */
    LzPairs headers;
    const char *token; /* Or NULL. */
} LzPortRequest;

/* Appends the lines of the request's headers, but for those that tell where its body ends. */
void lz_port_write_headers(const LzPortRequest *request, GString *head);

/* The headers that the caller gets, for those that the server has sent. */
LzPairs lz_port_filter_answer(LzArena *arena, const LzPortRequest *request, LzPairs headers);

/* ---- port_tunnel.c. Answers 101, and then passes bytes both ways. early has come from the server already ---- */

void lz_port_open_tunnel(LzForward *forward, const char *protocol, LzBytes early);
