/* The records of images. They are a cache: one that cannot be read counts as absent. src/image makes them. */
#pragma once

#include "storage/storage.h"

/* What a sandbox uses of an image's config. The fields have OCI's names. */
typedef struct {
    LzStrings env, entrypoint, cmd;
    const char *user, *workdir;
} LzImageConfig;
extern const LzField lz_image_config_fields[];

/* Where an image comes from. */
typedef struct {
    const char *reference; /* In its one spelling. */
    const char *transport; /* NULL for a registry. */
    const char *path;      /* Of a file or a directory, or else NULL. */
    const char *rest;      /* What follows that. */
    const char *stamp;     /* Changes with the file, so that a new build is a new image. */
} LzImageSource;

typedef struct {
    uint32_t version;
    const char *reference, *stamp;
    const char *digest; /* Of its config. */
    LzStrings layers;   /* From the lowest. Each is named by the digest of its tar stream. */
    LzStrings merged;   /* For an ordinary user, who can mount no overlay: one layer that is the whole tree. */
    LzImageConfig config;
    int64_t used_at; /* In microseconds since 1970. It is the record's mtime. */
} LzImage;
typedef LZ_LIST(LzImage) LzImages;

/* image.c. Takes what root.image does. */
bool lz_image_locate(LzArena *arena, const char *text, LzImageSource *out, GError **error);

/* The path of its record, below the data directory. */
const char *lz_image_record_path(LzArena *arena, const char *reference);

/* Holds its layers, and notes the use. If it has to be pulled first, the error's code is LZ_IMAGE_ABSENT. */
enum { LZ_IMAGE_ABSENT = -1 };
bool lz_image_hold(LzArena *arena, int data_fd, const LzImageSource *source, GArray *held, LzImage *out,
                   GError **error);

/* The one that was used longest ago comes first. */
bool lz_images_list(LzArena *arena, int data_fd, LzImages *out, GError **error);

/* These leave the layers to lz_layers_collect(). The first needs the lock. */
bool lz_image_write(int data_fd, const LzImage *image, GError **error);
bool lz_image_remove(int data_fd, const char *reference, GError **error);

/* image_limit.c. How much the layers of all images may take. */
bool lz_images_read_limit(int data_fd, int64_t *out, GError **error);
bool lz_images_set_limit(int data_fd, int64_t limit, GError **error);

/* Removes records that nothing uses, the oldest first, until the rest take no more than so many bytes together with
 * newcomer, which may be NULL. Gives what they then take. It needs the lock. */
bool lz_images_evict(int data_fd, const LzImage *newcomer, int64_t most, int64_t *out_bytes, GError **error);
