/* The sandbox's DNS over TCP. For src/egress only. */
#pragma once

#include "egress/names.h"

enum { LZ_MAX_DNS_CONNECTIONS = 64, LZ_DNS_PREFIX = 2 };

typedef struct {
    int fd;
    int64_t last_heard; /* 0 while the place is free. */
    size_t received;    /* Of the query that is coming, with the size before it. */
    uint8_t frame[LZ_DNS_PREFIX + LZ_DNS_SIZE];
} LzDnsConnection;

/* Starts zeroed. */
typedef struct {
    LzDnsConnection connections[LZ_MAX_DNS_CONNECTIONS];
} LzTcpDns;

/* Returns the place of the new connection, or -1. If none is free, the one that has been silent longest is closed. */
int lz_tcp_dns_accept(LzTcpDns *dns, int listener);

/* Reads what has come, and answers one query if that is whole. */
void lz_tcp_dns_serve(LzDnsConnection *connection, LzNames *names);
void lz_tcp_dns_close(LzDnsConnection *connection);
