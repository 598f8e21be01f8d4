#include "image/image.h"
#include "test.h"

#include <string.h>

#define DIGITS "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define ROOTFS "'rootfs': {'diff_ids': ['sha256:" DIGITS "']}"

static bool parse(const char *config, LzManifest *out) {
    const char *manifest =
        test_json("{'config': {'digest': 'sha256:" DIGITS "'}, 'layers': [{'digest': 'sha256:" DIGITS "'}]}");
    assert_ok(lz_manifest_parse(arena, manifest, strlen(manifest), out, &error));
    return lz_manifest_parse_config(arena, test_json(config), strlen(config), out, &error);
}

TEST(config_gives_layers_and_settings_and_may_have_nulls) {
    LzManifest manifest;
    assert_ok(
        parse("{'config': {'Env': ['A=b'], 'Entrypoint': null, 'Cmd': ['sh'], 'User': ''}, " ROOTFS "}", &manifest));
    ck_assert_str_eq(test_join(manifest.layers), DIGITS);
    ck_assert_str_eq(format("%s %s", test_join(manifest.config.env), test_join(manifest.config.cmd)), "A=b sh");
}
END_TEST

static const Case refused[] = {
    {"{'architecture': 's390x', " ROOTFS "}", "it is for linux/s390x, and this machine is linux/" LZ_ARCHITECTURE},
    {"{'os': 'windows', 'architecture': 'x', " ROOTFS "}",
     "it is for windows/x, and this machine is linux/" LZ_ARCHITECTURE},
    {"{'rootfs': {'diff_ids': []}}", "its config has 0 layers, and its manifest 1"},
    {"{'rootfs': {'diff_ids': ['sha256:../../etc']}}", "its config: rootfs.diff_ids[0]: expected a digest of SHA-256"},
};

TEST_EACH(unfit_config_is_refused_with_its_cause, refused) {
    assert_fails(parse(refused[_i].given, &(LzManifest){0}), refused[_i].expected);
}
END_TEST
