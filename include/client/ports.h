/* A port of this machine that leads to one in a sandbox, for `sandbox forward` and `sandbox run --publish`. */
#pragma once

#include "protocol/stream.h"

typedef struct {
    int fd; /* Listens. */
    unsigned inner;
    const char *address; /* ADDRESS:PORT, with the port that the kernel has chosen for 0. */
} LzPort;
typedef LZ_LIST(LzPort) LzPorts;

/* ports.c. For "[ADDRESS:]PORT:PORT", or one PORT for both. Without an address it is on loopback. */
bool lz_port_listen(LzArena *arena, const char *text, LzPort *out, GError **error);

/* Calls on_connection from the main loop, which takes over the fd. Returns the source. */
guint lz_port_accept(const LzPort *port, void (*on_connection)(const LzPort *port, int fd, void *data), void *data);

/* published.c. Asks a supervisor for a socket for each connection to these ports, from this channel up. */
typedef struct LzPublished LzPublished;
LzPublished *lz_published_new(LzPorts ports, LzConnection *connection, uint32_t first_channel);
void lz_published_take(LzPublished *published, LzFrame *frame);

/* Once the sandbox has ended. Gives its last bytes a moment to be read. */
void lz_published_free(LzPublished *published);
