/* The one tar codec, on buffers. It writes POSIX pax, and also reads ustar and GNU's long names and large numbers. */
#pragma once

#include "base/error.h"
#include "protocol/messages.h"

#include <time.h>

enum { LZ_TAR_BLOCK = 512 };

typedef enum {
    LZ_TAR_FILE,
    LZ_TAR_DIRECTORY,
    LZ_TAR_SYMLINK,
    LZ_TAR_HARD_LINK,
    LZ_TAR_OTHER, /* A device, a FIFO, a sparse file, or a type that we do not know. It is never written. */
} LzTarType;

typedef struct {
    LzTarType type;
    const char *path;   /* As the stream has it: see lz_tar_clean_path(). It need not be UTF-8. */
    const char *target; /* Of either kind of link. */
    uint32_t mode;
    int64_t size;
    struct timespec mtime;
} LzTarEntry;

/* tar_writer.c. An entry is its header, entry->size bytes, and the padding. */
void lz_tar_add_header(GByteArray *out, const LzTarEntry *entry);
void lz_tar_add_padding(GByteArray *out, int64_t size);

/* All three, for lz_files_write_each(). */
void lz_tar_add_file(GByteArray *out, const char *path, LzBytes content);

/* A stream without this has been cut. */
void lz_tar_add_end(GByteArray *out);

/* A pax global header with a comment. It goes after the end, where other tars do not look: Python's takes it for damage
 * if no entry follows. */
void lz_tar_add_comment(GByteArray *out, const char *text);

/* tar_reader.c. The stream may be hostile. What a handler is given is valid until it returns. The last two may be NULL.
 */
typedef struct {
    bool (*on_entry)(void *data, const LzTarEntry *entry, GError **error);
    bool (*on_content)(void *data, LzBytes piece, GError **error); /* The pieces add up to the entry's size. */
    bool (*on_entry_end)(void *data, GError **error);
    void (*on_comment)(void *data, LzBytes text);
} LzTarHandlers;

typedef struct LzTarReader LzTarReader;

LzTarReader *lz_tar_reader_new(const LzTarHandlers *handlers, void *data);
void lz_tar_reader_free(LzTarReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LzTarReader, lz_tar_reader_free)

/* Takes the stream in pieces of any size. After a failure the reader can only be freed. */
bool lz_tar_reader_push(LzTarReader *reader, LzBytes bytes, GError **error);

/* Fails unless the stream's end has come. */
bool lz_tar_reader_finish(const LzTarReader *reader, GError **error);

/* The path without "." and needless slashes, or "." if nothing is left, to be freed. NULL if it is absolute or has
 * "..". */
char *lz_tar_clean_path(const char *path);
