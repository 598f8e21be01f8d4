/* The file operations themselves, which run in the sandbox. For src/files only. */
#pragma once

#include "files/files.h"
#include "files/io.h"

/* What requests.c puts into a request's command: the variant, these three, and the names. */
typedef struct {
    const char *path;
    int64_t max_bytes, max_count;
    LzStrings names;
    bool workspace_only;
} LzFileRequest;

typedef bool LzFileOperation(const LzFileRequest *request, LzReport *report, GError **error);

LzFileOperation lz_serve_read, lz_serve_read_shallow;                     /* read.c */
LzFileOperation lz_serve_write, lz_serve_write_each;                      /* write.c */
LzFileOperation lz_serve_pack, lz_serve_pack_outputs, lz_serve_pack_flat; /* archives.c */
LzFileOperation lz_serve_unpack;                                          /* archives.c */
LzFileOperation lz_serve_delete;                                          /* delete.c */
LzFileOperation lz_serve_describe;                                        /* describe.c */

/* list.c. They write a directory's JSON to stdout. */
bool lz_list_deep(int dir_fd, const char *path, GError **error);
bool lz_list_shallow(int dir_fd, const char *path, const char *after, int64_t count, GError **error);

/* place.c. A path, resolved once: all that follows is done at this fd. name is "." if the path ends in a directory's
 * "." or "..". */
typedef struct {
    int dir_fd;
    char *name;
} LzPlace;
#define LZ_NO_PLACE ((LzPlace){-1, NULL})

void lz_place_clear(LzPlace *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LzPlace, lz_place_clear)

typedef struct {
    bool follows; /* A link at the end, too. */
    bool makes_parents;
    bool workspace_only; /* The place, and whatever is made, must be in /workspace. */
} LzPlaceRules;

bool lz_place_find(const char *path, LzPlaceRules rules, LzPlace *out, GError **error);

/* The errors for a path that is not there, and for one that could not be written in this directory, by errno. */
bool lz_place_fail_to_open(const char *path, GError **error);
bool lz_place_fail_to_write(int dir_fd, const char *path, GError **error);
