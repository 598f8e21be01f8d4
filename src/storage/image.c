#include "storage/image.h"
#include "base/file.h"
#include "policy/images.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { RECORD_VERSION = 1 };

const LzField lz_image_config_fields[] = {
    {"Env", &lz_strings, offsetof(LzImageConfig, env), LZ_MAYBE},
    {"Entrypoint", &lz_strings, offsetof(LzImageConfig, entrypoint), LZ_MAYBE},
    {"Cmd", &lz_strings, offsetof(LzImageConfig, cmd), LZ_MAYBE},
    {"User", &lz_string, offsetof(LzImageConfig, user), LZ_MAYBE},
    {"WorkingDir", &lz_string, offsetof(LzImageConfig, workdir), LZ_MAYBE},
    {0},
};

static const LzField record_fields[] = {
    {"version", &lz_u32, offsetof(LzImage, version), LZ_REQUIRED},
    {"reference", &lz_string, offsetof(LzImage, reference), LZ_REQUIRED},
    {"stamp", &lz_string, offsetof(LzImage, stamp), LZ_MAYBE},
    {"digest", &lz_string, offsetof(LzImage, digest), LZ_REQUIRED},
    {"layers", &lz_layer_names_type, offsetof(LzImage, layers), LZ_REQUIRED},
    {"merged", &lz_layer_names_type, offsetof(LzImage, merged), LZ_MAYBE},
    {"config", LZ_OBJECT(LzImageConfig, lz_image_config_fields), offsetof(LzImage, config), LZ_REQUIRED},
    {0},
};

static const char *make_stamp(LzArena *arena, const char *path) {
    struct stat st = {0};
    if (stat(lz_arena_printf(arena, "%s/index.json", path), &st) < 0
        && stat(lz_arena_printf(arena, "%s/manifest.json", path), &st) < 0)
        stat(path, &st);
    return lz_arena_printf(arena, "%ju %jd.%ld", (uintmax_t) st.st_ino, (intmax_t) st.st_mtim.tv_sec,
                           st.st_mtim.tv_nsec);
}

bool lz_image_locate(LzArena *arena, const char *text, LzImageSource *out, GError **error) {
    static const char *const engines[] = {"docker-daemon", "containers-storage", NULL};
    LzReference reference;
    *out = (LzImageSource){text, .transport = lz_image_find_transport(text)};
    if (!out->transport) {
        if (!lz_reference_parse(arena, text, &reference, error))
            return false;
        out->reference = reference.text;
    } else if (!g_strv_contains(engines, out->transport)) {
        const char *start = text + strlen(out->transport) + 1;
        g_autofree char *path = g_strndup(start, strcspn(start, g_str_equal(out->transport, "dir") ? "" : ":"));
        out->rest = start + strlen(path);
        out->path = lz_arena_keep(arena, g_canonicalize_filename(path, NULL));
        out->reference = lz_arena_printf(arena, "%s:%s%s", out->transport, out->path, out->rest);
        out->stamp = make_stamp(arena, out->path);
    }
    return g_utf8_validate(out->reference, -1, NULL) || lz_fail(error, 0, "its name is not in UTF-8");
}

const char *lz_image_record_path(LzArena *arena, const char *reference) {
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, reference, -1);
    return lz_arena_printf(arena, LZ_IMAGES "/%s.json", key);
}

static bool read_record(LzArena *arena, int data_fd, const char *path, LzImage *out) {
    g_autoptr(GError) ignored = NULL;
    struct stat st;
    size_t size = 0;
    g_autofree char *text = lz_file_read(data_fd, path, &size, &ignored);
    *out = (LzImage){0};
    if (!text || fstatat(data_fd, path, &st, 0) < 0
        || !lz_schema_read(arena, LZ_OBJECT(LzImage, record_fields), text, size, out, &ignored))
        return false;
    out->used_at = st.st_mtim.tv_sec * G_USEC_PER_SEC + st.st_mtim.tv_nsec / 1000;
    return out->version == RECORD_VERSION;
}

bool lz_image_hold(LzArena *arena, int data_fd, const LzImageSource *source, GArray *held, LzImage *out,
                   GError **error) {
    const char *path = lz_image_record_path(arena, source->reference);
    if (read_record(arena, data_fd, path, out) && g_strcmp0(out->stamp, source->stamp) == 0) {
        utimensat(data_fd, path, NULL, 0);
        if (lz_layers_hold(data_fd, out->layers, held, error) && lz_layers_hold(data_fd, out->merged, held, error))
            return true;
        if (!lz_forgive(error, ENOENT))
            return false;
    }
    return lz_fail(error, LZ_IMAGE_ABSENT, "it is not in the store");
}

static int by_use(const void *a, const void *b) {
    int64_t one = ((const LzImage *) a)->used_at, other = ((const LzImage *) b)->used_at;
    return (one > other) - (one < other);
}

bool lz_images_list(LzArena *arena, int data_fd, LzImages *out, GError **error) {
    g_auto(GStrv) names = lz_file_list(data_fd, LZ_IMAGES, DT_REG, error);
    if (!names)
        return false;
    *out = (LzImages){lz_arena_array(arena, LzImage, g_strv_length(names) + 1), 0};
    for (char **name = names; *name; name++)
        if (g_str_has_suffix(*name, ".json"))
            out->count +=
                read_record(arena, data_fd, lz_arena_printf(arena, LZ_IMAGES "/%s", *name), &out->items[out->count]);
    qsort(out->items, out->count, sizeof *out->items, by_use);
    return true;
}

bool lz_image_write(int data_fd, const LzImage *image, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    LzImage record = *image;
    record.version = RECORD_VERSION;
    g_autofree char *text = lz_schema_format(record_fields, &record);
    return lz_file_replace(data_fd, lz_image_record_path(arena, image->reference), text, error);
}

bool lz_image_remove(int data_fd, const char *reference, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    if (unlinkat(data_fd, lz_image_record_path(arena, reference), 0) == 0)
        return true;
    return errno == ENOENT ? lz_fail(error, LZ_IMAGE_ABSENT, "there is no image '%s'", reference)
                           : lz_fail(error, errno, "remove the image '%s'", reference);
}
