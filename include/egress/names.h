/* The sandbox's DNS. Every name gets an address of its own, and nothing is looked up. What is allowed is decided when
 * a connection comes to that address, and so has a port. */
#pragma once

#include "policy/endpoint.h"

enum { LZ_MAX_NAMES = 4096, LZ_DNS_SIZE = 512, LZ_DNS_PORT = 53 };

/* Starts zeroed. */
typedef struct {
    char *items[LZ_MAX_NAMES];
    size_t count;
} LzNames;

/* Turns the query in message into its answer, and returns the size of that, or 0 for no answer. If the query is for
 * one name too many, that is put in out_refused. */
size_t lz_names_answer(LzNames *names, uint8_t message[LZ_DNS_SIZE], size_t size, char out_refused[LZ_HOST_SIZE]);

/* The name that the address stands for, or NULL. */
const char *lz_names_find(const LzNames *names, const LzAddress *address);
