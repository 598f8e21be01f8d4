/* Where the API is served, and who may call it. */
#pragma once

#include "api/http.h"

/* How those of one side reach us. */
typedef struct {
    const char *socket, *group, *listen, *tokens;
} LzSide;

typedef struct {
    LzSide callers, admins;
    const char *certificate, *key, *url;
    int64_t patience;
} LzApiOptions;

/* listener.c. options must last. The second removes the unix sockets. */
bool lz_listeners_open(const LzApiOptions *options, GError **error);
void lz_listeners_remove(void);

/* call.c. The requests that are arriving, or whose answers have not been sent, but for those that only watch. */
unsigned lz_http_count_busy(void);

/* tokens.c. Each side has its own. The callers' are to be loaded first. */
typedef struct {
    const char *name, *token;
    uint32_t role;
    LzStrings policies;
} LzToken;

bool lz_tokens_load(bool is_admin, const char *path, GError **error); /* With NULL, and on failure, there are none. */
const LzToken *lz_tokens_find(bool is_admin, const char *bearer);     /* Good until the next load. */

/* caller.c. For a request of an admin's that lasts. */
bool lz_caller_is_still_admin(const LzHttpRequest *request);
