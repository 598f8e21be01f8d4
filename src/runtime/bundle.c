#include "base/file.h"
#include "runtime/notify.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

static bool resolve(LzArena *arena, const char *base, const char *path, const char **out, GError **error) {
    g_autofree char *joined = g_build_filename(g_path_is_absolute(path) ? "" : base, path, NULL);
    *out = lz_arena_keep(arena, realpath(joined, NULL));
    return *out || lz_fail(error, errno, "open '%s'", path);
}

/* runc lets a destination be given by its path on the host, and some configs rely on that. */
static void strip_root(LzConfig *config, const char *rootfs) {
    LZ_EACH (mount, config->mounts)
        if (g_str_has_prefix(mount->destination, rootfs) && mount->destination[strlen(rootfs)] == '/')
            mount->destination += strlen(rootfs);
}

static bool fill(LzContainer *container, const LzOptions *options, LzBundle *bundle, GError **error) {
    LzArena *arena = container->arena;
    LzState *state = &container->state;
    if (!resolve(arena, ".", options->bundle, &state->bundle, error))
        return lz_wrap(error, "bundle");
    const char *path = lz_arena_printf(arena, "%s/config.json", state->bundle);
    if (!(bundle->text = lz_arena_keep(arena, lz_file_read(AT_FDCWD, path, &bundle->size, error))))
        return false;
    if (!lz_config_parse(arena, bundle->text, bundle->size, &bundle->config, error))
        return lz_wrap(error, "config.json");
    if (options->notify_socket)
        lz_notify_configure(container, &bundle->config);
    if (!resolve(arena, state->bundle, bundle->config.root.path, &state->rootfs, error))
        return lz_wrap(error, "root.path");
    strip_root(&bundle->config, state->rootfs);
    return true;
}

LzBundle *lz_bundle_read(LzContainer *container, const LzOptions *options, GError **error) {
    LzBundle *bundle = lz_arena_array(container->arena, LzBundle, 1);
    return fill(container, options, bundle, error) ? bundle : NULL;
}

LzBundle *lz_bundle_new(LzContainer *container, const LzOptions *options, const LzConfig *config) {
    LzBundle *bundle = lz_arena_array(container->arena, LzBundle, 1);
    const char *text = lz_arena_keep(container->arena, lz_config_format(config));
    *bundle = (LzBundle){text, strlen(text), *config};
    container->state.bundle = options->bundle;
    container->state.rootfs = config->root.path;
    return bundle;
}
