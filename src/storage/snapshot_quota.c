/* What counts against a caller's quota: every layer that only its snapshots, or sandboxes made from them, keep. */
#include "base/file.h"
#include "storage/snapshot.h"

#include <string.h>

#define OWNER "owner"

/* Each has a record, which those who list or collect must read. */
enum { MAX_SNAPSHOTS = 4096 };

/* A caller may name agents of its own, after a slash. */
static char *caller_of(const LzSnapshot *snapshot) {
    return g_strndup(snapshot->agent, strcspn(snapshot->agent, "/"));
}

bool lz_snapshot_sign_layer(const LzStaging *staging, const LzSnapshot *snapshot, GError **error) {
    g_autofree char *caller = caller_of(snapshot);
    return lz_file_replace(staging->fd, LZ_LAYER_DRAFT "/" OWNER, caller, error);
}

/* The layers below count too, once the store no longer has them as an image's. */
static void add_layers_of(const LzSnapshot *snapshot, GHashTable *names) {
    lz_layers_add_names(names, snapshot->root.changes);
    lz_layers_add_names(names, snapshot->root.layers);
}

static bool add_recorded(LzArena *arena, int data_fd, const char *caller, GHashTable *names, GError **error) {
    LzSnapshots all;
    unsigned count = 0;
    if (!lz_snapshots_list(arena, data_fd, &all, error))
        return false;
    LZ_EACH (snapshot, all) {
        if (g_str_equal(lz_arena_keep(arena, caller_of(snapshot)), caller)) {
            add_layers_of(snapshot, names);
            count++;
        }
    }
    return count < MAX_SNAPSHOTS
        || lz_fail(error, ENOSPC, "keep more than the limit of %d snapshots for one caller", MAX_SNAPSHOTS);
}

/* Those of snapshots that have been removed, while a sandbox still uses them. */
static bool add_held(LzArena *arena, int data_fd, const char *caller, GHashTable *names, GError **error) {
    g_auto(GStrv) layers = lz_file_list(data_fd, LZ_LAYERS, DT_DIR, error);
    for (char **name = layers; name && *name; name++) {
        if (g_hash_table_contains(names, *name))
            continue;
        g_autofree char *owner =
            lz_file_read(data_fd, lz_arena_printf(arena, LZ_LAYERS "/%s/" OWNER, *name), NULL, NULL);
        if (g_strcmp0(owner, caller) == 0 && lz_layer_is_held(data_fd, *name))
            g_hash_table_add(names, lz_arena_keep(arena, g_strdup(*name)));
    }
    return layers != NULL;
}

static bool leave_out_images(LzArena *arena, int data_fd, GHashTable *names, GError **error) {
    LzImages images;
    if (!lz_images_list(arena, data_fd, &images, error))
        return false;
    LZ_EACH (image, images)
        LZ_EACH (name, image->layers)
            g_hash_table_remove(names, *name);
    return true;
}

bool lz_snapshot_find_quota_left(const LzSnapshotOrder *order, const LzSnapshot *snapshot, int64_t *out,
                                 GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *caller = caller_of(snapshot);
    add_layers_of(snapshot, names);
    if (!add_recorded(arena, order->data_fd, caller, names, error)
        || !add_held(arena, order->data_fd, caller, names, error)
        || !leave_out_images(arena, order->data_fd, names, error))
        return false;
    *out = order->quota - lz_layers_sum_bytes(order->data_fd, names);
    return true;
}
