/* The size limit of the image store, and eviction. */
#include "base/file.h"
#include "base/text.h"
#include "storage/snapshot.h"

#include <inttypes.h>

#define LIMIT LZ_IMAGES "/limit"
#define DEFAULT_LIMIT (INT64_C(32) << 30)

bool lz_images_read_limit(int data_fd, int64_t *out, GError **error) {
    g_autofree char *text = lz_file_read(data_fd, LIMIT, NULL, error);
    *out = DEFAULT_LIMIT;
    if (!text)
        return lz_forgive(error, ENOENT);
    return lz_text_size(g_strstrip(text), out) || lz_fail(error, 0, "'" LIMIT "' holds no size");
}

bool lz_images_set_limit(int data_fd, int64_t limit, GError **error) {
    g_autofree char *text = g_strdup_printf("%" PRId64 "\n", limit);
    return lz_file_replace_durably(data_fd, LIMIT, text, error);
}

/* Those that are gone have no reference. */
static int64_t sum_bytes(int data_fd, LzImages images, const LzImage *newcomer) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    LZ_EACH (image, images)
        if (image->reference)
            lz_layers_add_names(names, image->layers);
    if (newcomer)
        lz_layers_add_names(names, newcomer->layers);
    return lz_layers_sum_bytes(data_fd, names);
}

/* Whoever uses an image holds all of its layers. */
static bool is_in_use(int data_fd, const LzImage *image, GHashTable *of_snapshots) {
    LZ_EACH (name, image->layers)
        if (!g_hash_table_contains(of_snapshots, *name) && !lz_layer_is_held(data_fd, *name))
            return false;
    return image->layers.count;
}

static bool evict(int data_fd, LzImages images, const LzImage *newcomer, GHashTable *of_snapshots, int64_t most,
                  int64_t *out_bytes, GError **error) {
    *out_bytes = sum_bytes(data_fd, images, newcomer);
    LZ_EACH (image, images) {
        if (*out_bytes <= most || !image->reference || is_in_use(data_fd, image, of_snapshots))
            continue;
        if (!lz_image_remove(data_fd, g_steal_pointer(&image->reference), error) && !lz_forgive(error, LZ_IMAGE_ABSENT))
            return false;
        *out_bytes = sum_bytes(data_fd, images, newcomer);
    }
    return true;
}

bool lz_images_evict(int data_fd, const LzImage *newcomer, int64_t most, int64_t *out_bytes, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autoptr(GHashTable) of_snapshots = g_hash_table_new(g_str_hash, g_str_equal);
    LzImages images;
    LzSnapshots snapshots;
    if (!lz_images_list(arena, data_fd, &images, error) || !lz_snapshots_list(arena, data_fd, &snapshots, error))
        return false;
    LZ_EACH (snapshot, snapshots)
        lz_layers_add_names(of_snapshots, snapshot->root.layers);
    LZ_EACH (image, images)
        if (newcomer && g_str_equal(image->reference, newcomer->reference))
            image->reference = NULL;
    if (!evict(data_fd, images, newcomer, of_snapshots, most, out_bytes, error))
        return false;
    /* No caller's snapshots may stop all pulls. They keep those layers, which then count against its quota. */
    g_hash_table_remove_all(of_snapshots);
    return !newcomer || evict(data_fd, images, newcomer, of_snapshots, most, out_bytes, error);
}
