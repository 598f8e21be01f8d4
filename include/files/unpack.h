/* Makes a tree of a tar stream, inside a sandbox and on the host. Nothing is written through a link, and no set-id bit,
 * device, FIFO, absolute name or ".." is taken. No directory is ever replaced. */
#pragma once

#include "files/report.h"

/* On the host the stream is a sandbox's, and so hostile. Besides the above:
 * - only what was asked for is taken, and only so much;
 * - a link must lead to something that was asked for;
 * - a new file's mode is limited by the umask, and that of one that is replaced by the old one's;
 * - under sudo, what is made belongs to whoever typed the command;
 * - after an entry that cannot be written the others still are, and the error comes at the end. */
typedef struct {
    LzStrings names;      /* The trees that were asked for. "." is everything. */
    const char *new_name; /* For the only one of those, or NULL. */
    int64_t max_bytes;
    int spared_fd; /* A file that is never replaced, or -1. */
} LzHostRules;

typedef struct LzUnpack LzUnpack;

/* All arguments are borrowed. */
LzUnpack *lz_unpack_new_on_host(int dir_fd, const LzHostRules *rules, LzReport *report);

/* The entry "." gives the directory its mode only if that is_new. */
LzUnpack *lz_unpack_new_inside(int dir_fd, bool is_new, bool enters_mounts, LzReport *report);

/* A file that was cut short is removed, and any that it was to replace stays. */
void lz_unpack_free(LzUnpack *unpack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LzUnpack, lz_unpack_free)

bool lz_unpack_push(LzUnpack *unpack, LzBytes bytes, GError **error);

/* Fails if the stream was cut. On the host, adds what the stream's comment says was left out to the report. */
bool lz_unpack_finish(LzUnpack *unpack, GError **error);
