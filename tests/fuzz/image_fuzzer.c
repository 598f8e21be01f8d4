/* The name of an image, as a caller gives it, and an image's manifest and config. */
#include "fuzz.h"
#include "image/image.h"
#include "policy/images.h"

#include <string.h>

/* What is matched against the policy is what is pulled, and that is in a registry. */
static void read_reference(LzArena *arena, const char *text) {
    GError *error = NULL;
    LzReference first, second;
    if (!fuzz_outcome(lz_reference_parse(arena, text, &first, &error), &error))
        return;
    const char *pulled = lz_arena_printf(arena, "docker://%s", first.text);
    g_assert(!lz_image_find_transport(pulled) && !strstr(first.text, "/.") && !strpbrk(first.text, " *?#%\\"));
    g_assert(lz_reference_parse(arena, pulled, &second, &error) && g_str_equal(first.text, second.text));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    g_autoptr(LzArena) arena = lz_arena_new();
    GError *error = NULL;
    LzManifest manifest;
    read_reference(arena, lz_arena_keep(arena, g_strndup(data, size)));
    if (fuzz_outcome(lz_manifest_parse(arena, data, size, &manifest, &error), &error)
        && fuzz_outcome(lz_manifest_parse_config(arena, data, size, &manifest, &error), &error))
        LZ_EACH (layer, manifest.layers)
            g_assert(strlen(*layer) == 64 && !strpbrk(*layer, "./"));
    return 0;
}
