/* An image's manifest and config, in OCI's format or Docker's. */
#include "image/image.h"
#include "policy/images.h"

#include <string.h>

#define DIGEST_PREFIX "sha256:"

/* The kernel takes 500 layers, and snapshots add some. */
enum { MAX_LAYERS = 400, MAX_VARIABLES = 1000, MAX_WORDS = 4096, MAX_TEXT = 64 << 10 };

static bool finish_digest(LzArena *arena, void *out, GError **error) {
    const char **text = out;
    if (!lz_image_is_digest(*text))
        return lz_fail(error, 0, "expected a digest of SHA-256");
    *text += strlen(DIGEST_PREFIX);
    return true;
}

static const LzType digest_type = {lz_schema_string, sizeof(char *), NULL, finish_digest};
static const LzField descriptor_fields[] = {{"digest", &digest_type, 0, LZ_REQUIRED}, {0}};

static const LzField manifest_fields[] = {
    {"config", LZ_OBJECT(char *, descriptor_fields), offsetof(LzManifest, config_digest), LZ_REQUIRED},
    {"layers", LZ_ARRAY(LZ_OBJECT(char *, descriptor_fields)), offsetof(LzManifest, blobs), LZ_MAYBE},
    {0},
};

bool lz_manifest_parse(LzArena *arena, const char *text, size_t size, LzManifest *out, GError **error) {
    *out = (LzManifest){0};
    if (!lz_schema_read(arena, LZ_OBJECT(LzManifest, manifest_fields), text, size, out, error))
        return lz_wrap(error, "its manifest");
    return out->blobs.count <= MAX_LAYERS || lz_fail(error, 0, "it has more than the limit of %d layers", MAX_LAYERS);
}

typedef struct {
    const char *architecture, *os;
    LzImageConfig config;
    LzStrings layers;
} Config;

static const LzField rootfs_fields[] = {{"diff_ids", LZ_ARRAY(&digest_type), 0, LZ_MAYBE}, {0}};

static const LzField config_fields[] = {
    {"architecture", &lz_string, offsetof(Config, architecture), LZ_MAYBE},
    {"os", &lz_string, offsetof(Config, os), LZ_MAYBE},
    {"config", LZ_OBJECT(LzImageConfig, lz_image_config_fields), offsetof(Config, config), LZ_MAYBE},
    {"rootfs", LZ_OBJECT(LzStrings, rootfs_fields), offsetof(Config, layers), LZ_REQUIRED},
    {0},
};

/* Docker takes an image that names neither for its own. */
static bool check_platform(const Config *config, GError **error) {
    const char *os = config->os && *config->os ? config->os : "linux";
    const char *architecture = config->architecture && *config->architecture ? config->architecture : LZ_ARCHITECTURE;
    const char *narrow = g_str_equal(LZ_ARCHITECTURE, "amd64") ? "386" : "arm";
    return (g_str_equal(os, "linux")
            && (g_str_equal(architecture, LZ_ARCHITECTURE) || g_str_equal(architecture, narrow)))
        || lz_fail(error, 0, "it is for %.40s/%.40s, and this machine is linux/" LZ_ARCHITECTURE, os, architecture);
}

static size_t size_of(LzStrings words) {
    size_t size = 0;
    LZ_EACH (word, words)
        size += strlen(*word) + 1;
    return size;
}

static bool check_settings(const LzImageConfig *config, GError **error) {
    size_t size = size_of(config->env) + size_of(config->entrypoint) + size_of(config->cmd)
        + size_of(LZ_STRINGS(config->user ? config->user : "", config->workdir ? config->workdir : ""));
    if (config->env.count > MAX_VARIABLES)
        return lz_fail(error, 0, "it sets more than the limit of %d variables", MAX_VARIABLES);
    return (size <= MAX_TEXT && config->entrypoint.count + config->cmd.count <= MAX_WORDS)
        || lz_fail(error, 0, "its variables and its command are more than the limit of %d KiB", MAX_TEXT >> 10);
}

bool lz_manifest_parse_config(LzArena *arena, const char *text, size_t size, LzManifest *manifest, GError **error) {
    Config config = {0};
    if (!lz_schema_read(arena, LZ_OBJECT(Config, config_fields), text, size, &config, error))
        return lz_wrap(error, "its config");
    if (config.layers.count != manifest->blobs.count)
        return lz_fail(error, 0, "its config has %zu layers, and its manifest %zu", config.layers.count,
                       manifest->blobs.count);
    manifest->layers = config.layers;
    manifest->config = config.config;
    return check_platform(&config, error) && check_settings(&config.config, error);
}
