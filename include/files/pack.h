/* Writes trees to an fd as a tar stream, inside a sandbox and on the host. */
#pragma once

#include "files/report.h"

typedef struct {
    int64_t max_bytes, max_files;
    bool is_flat;       /* Only files, with names that are UTF-8. A hard link is a copy. */
    bool is_hosts;      /* Mounts are entered, and what cannot be read is an error. */
    bool changes_modes; /* What its owner may not read is made readable, for a moment. */
} LzPackRules;

#define LZ_PACK_ALL_OF_HOST ((LzPackRules){.max_bytes = INT64_MAX, .max_files = INT64_MAX, .is_hosts = true})

typedef struct LzPack LzPack;

/* Borrows fd and report. */
LzPack *lz_pack_new(int fd, LzPackRules rules, LzReport *report);
void lz_pack_free(LzPack *pack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LzPack, lz_pack_free)

/* Adds a tree, whose entries start with path. */
bool lz_pack_add(LzPack *pack, int dir_fd, const char *name, const char *path, GError **error);

/* Ends the stream. comment may be NULL. */
bool lz_pack_finish(LzPack *pack, const char *comment, GError **error);

/* All of that in a child, for paths of the host's, each pair's key under the name that is its value. A link that is
 * named is followed. The stream is to be read from *out_fd. */
typedef struct LzPacker LzPacker;
LzPacker *lz_packer_start(LzPairs paths, int *out_fd, GError **error);

/* After the stream's end. It was whole only if this succeeds. */
bool lz_packer_finish(LzPacker *packer, LzReport *report, GError **error);

/* Kills the child, if need be. */
void lz_packer_free(LzPacker *packer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LzPacker, lz_packer_free)
