/* A tar header, and what earlier ones say about it. For the codec only. */
#pragma once

#include "files/tar.h"

typedef struct {
    char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type, target[100];
    char magic[6], version[2], user[32], group[32], major[8], minor[8], prefix[155], unused[12];
} LzTarHeader;
G_STATIC_ASSERT(sizeof(LzTarHeader) == LZ_TAR_BLOCK);

enum { LZ_PAX_ENTRY = 'x', LZ_PAX_GLOBAL = 'g', LZ_GNU_PATH = 'L', LZ_GNU_TARGET = 'K', LZ_GNU_SPARSE = 'S' };

typedef struct {
    char *path, *target, *comment;
    bool has_size, has_mtime, is_sparse;
    int64_t size;
    struct timespec mtime;
} LzTarExtension;

static inline size_t lz_tar_padding(int64_t size) {
    return (size_t) (-size & (LZ_TAR_BLOCK - 1));
}

unsigned lz_tar_checksum(const LzTarHeader *header);

/* Whether its checksum and its size can be right. */
bool lz_tar_header_is_valid(const LzTarHeader *header, int64_t *out_size);

/* The entry's strings are the extension's, which gains those that it lacks. */
bool lz_tar_header_decode(const LzTarHeader *header, LzTarExtension *extension, LzTarEntry *out, GError **error);

/* Takes the content of a header of the first four types above. */
bool lz_tar_extension_add(LzTarExtension *extension, char type, LzBytes content, GError **error);
void lz_tar_extension_clear(LzTarExtension *extension);
