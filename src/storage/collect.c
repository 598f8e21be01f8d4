/* Mark and sweep, for layers. */
#include "base/file.h"
#include "storage/snapshot.h"

#include <stdio.h>
#include <sys/file.h>

/* A snapshot that cannot be read may name any layer, so then nothing is garbage. */
static bool mark(LzArena *arena, int data_fd, GHashTable *named, GError **error) {
    LzImages images;
    LzSnapshots snapshots;
    if (!lz_images_list(arena, data_fd, &images, error) || !lz_snapshots_list(arena, data_fd, &snapshots, error))
        return false;
    LZ_EACH (image, images) {
        lz_layers_add_names(named, image->layers);
        lz_layers_add_names(named, image->merged);
    }
    LZ_EACH (snapshot, snapshots) {
        lz_layers_add_names(named, snapshot->root.layers);
        lz_layers_add_names(named, snapshot->root.changes);
    }
    return true;
}

static void discard_unless_held(const LzStaging *trash, const char *name) {
    g_autofree char *path = g_build_filename(LZ_LAYERS, name, NULL);
    lz_autofd int fd = lz_staging_lock_directory(trash->data_fd, path, LOCK_EX | LOCK_NB);
    if (fd >= 0)
        (void) renameat(trash->data_fd, path, trash->fd, name);
}

static bool discard_garbage(const LzStaging *trash, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    lz_autofd int lock_fd = -1;
    if (!lz_storage_lock(trash->data_fd, &lock_fd, error) || !mark(arena, trash->data_fd, named, error))
        return false;
    g_auto(GStrv) names = lz_file_list(trash->data_fd, LZ_LAYERS, DT_DIR, error);
    for (char **name = names; name && *name; name++)
        if (!g_hash_table_contains(named, *name))
            discard_unless_held(trash, *name);
    return names != NULL;
}

/* After a power cut, no record may be back without its layers, and no layer with half of its files. */
bool lz_layers_collect(int data_fd, GError **error) {
    g_auto(LzStaging) trash = {0};
    lz_staging_sweep(data_fd);
    /* clang-format off */
    return lz_staging_open(data_fd, &trash, error)
        && lz_storage_sync_directory(data_fd, LZ_SNAPSHOTS, error)
        && discard_garbage(&trash, error)
        && lz_storage_sync_directory(data_fd, LZ_LAYERS, error);
    /* clang-format on */
}
