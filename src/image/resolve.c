/* From an image's name in a registry to the digest of a manifest that we have read. */
#include "image/image.h"
#include "policy/images.h"

static const char *pin(const LzPull *pull, const char *digest, GError **error) {
    LzReference reference;
    if (!lz_reference_parse(pull->arena, pull->source.reference, &reference, error))
        return NULL;
    return lz_arena_printf(pull->arena, "%s/%s@%s", reference.registry, reference.repository, digest);
}

/* A variant beyond the first needs a processor that we may not have. */
static const char *choose_for_machine(const LzJson *list, GError **error) {
    LZ_EACH_CHILD (entry, list) {
        const LzJson *platform = lz_json_member(entry, "platform");
        if (!platform
            || (g_str_equal(lz_json_text(platform, "os"), "linux")
                && g_str_equal(lz_json_text(platform, "architecture"), LZ_ARCHITECTURE)
                && g_strv_contains((const char *[]){"", "v1", "v8", NULL}, lz_json_text(platform, "variant"))))
            return lz_json_text(entry, "digest");
    }
    lz_error_set(error, 0, "it has no variant for this machine, which is linux/" LZ_ARCHITECTURE);
    return NULL;
}

static bool holds_list(const LzJson *json) {
    LZ_EACH_CHILD (child, json)
        if ((child->kind == LZ_JSON_ARRAY && child->count) || holds_list(child))
            return true;
    return false;
}

/* skopeo would fetch a blob from the "urls" beside it, which may be any address that this machine reaches. It takes
 * that key in many spellings, so the only list that a manifest may have is that of its layers. */
static bool check_stays_in_registry(const LzJson *manifest, GError **error) {
    LZ_EACH_CHILD (member, manifest)
        if (holds_list(member) || (member->kind == LZ_JSON_ARRAY && !g_str_equal(member->key, "layers")))
            return lz_fail(error, 0, "its manifest names addresses outside the registry");
    return true;
}

typedef struct {
    const char *text, *digest;
    size_t size;
    const LzJson *json;
} Document;

static bool inspect(const LzPull *pull, const char *name, Document *out, GError **error) {
    LzReference reference;
    if (!name || !lz_reference_parse(pull->arena, name, &reference, error)
        || !(out->text = lz_image_inspect(pull, name, &out->size, error)))
        return false;
    g_autofree char *digits = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *) out->text, out->size);
    out->digest = lz_arena_printf(pull->arena, "sha256:%s", digits);
    return (!reference.digest || g_str_has_suffix(reference.text, out->digest)
            || lz_fail(error, 0, "its manifest does not have its digest"))
        && (out->json = lz_json_parse(pull->arena, out->text, out->size, error));
}

bool lz_image_resolve(LzPull *pull, LzManifest *out, GError **error) {
    Document document;
    if (!inspect(pull, pull->source.reference, &document, error))
        return false;
    const LzJson *list = lz_json_member(document.json, "manifests");
    const char *chosen = list ? choose_for_machine(list, error) : NULL;
    /* clang-format off */
    return (!list || (chosen && inspect(pull, pin(pull, chosen, error), &document, error)))
        && lz_manifest_parse(pull->arena, document.text, document.size, out, error)
        && check_stays_in_registry(document.json, error)
        && (pull->pinned = pin(pull, document.digest, error));
    /* clang-format on */
}
