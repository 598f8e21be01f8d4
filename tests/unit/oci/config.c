#include "oci/config.h"
#include "test.h"

static LzConfig config;

static bool parse(const char *members) {
    char *text = test_json(format("{'root': {'path': 'r'}, 'process': {'args': ['sh'], 'cwd': '/'}, %s}", members));
    return lz_config_parse(arena, text, strlen(text), &config, &error);
}

TEST(nested_members_reach_their_fields) {
    assert_ok(parse("'hooks': {'poststop': [{'path': '/h'}]}, 'linux': {'timeOffsets': {'boottime': {'secs': -5}},"
                    "'namespaces': [{'type': 'network', 'path': '/n'}], 'devices': [{'path': '/d', 'type': 'u'}]}"));
    ck_assert_str_eq(config.hooks[LZ_HOOK_POSTSTOP].items[0].path, "/h");
    ck_assert_str_eq(lz_config_namespace(&config, CLONE_NEWNET)->path, "/n");
    ck_assert_ptr_null(lz_config_namespace(&config, CLONE_NEWPID));
    ck_assert_int_eq(config.time_offsets.items[0].seconds, -5);
    ck_assert_uint_eq(config.devices.items[0].type, S_IFCHR);
}

TEST(empty_names_count_as_absent) {
    assert_ok(parse("'hostname': '', 'linux': {'cgroupsPath': '', 'rootfsPropagation': ''}"));
    ck_assert(!config.hostname && !config.cgroups_path && !config.rootfs_propagation);
}

static const Case refused[] = {
    {"'hooks': {'prestart': [{}]}", "hooks.prestart[0].path: is required"},
    {"'hooks': {'poststart': [{'path': '/h', 'timeout': 0}]}", "hooks.poststart[0]: timeout must be above 0"},
    {"'linux': {'namespaces': [{'type': 'net'}]}", "linux.namespaces[0].type: unknown value 'net'"},
    {"'linux': {'maskedPaths': ['proc']}", "linux.maskedPaths[0]: 'proc' must be an absolute path"},
    {"'linux': {'timeOffsets': {'wall': {}}}", "linux.timeOffsets.wall: the clock must be monotonic or boottime"},
    {"'linux': {'personality': {'domain': 'LINUX', 'flags': ['x']}}", "linux.personality: OCI defines no flags"},
};
TEST_EACH(bad_config_is_refused_by_path, refused) {
    assert_fails(parse(refused[_i].given), refused[_i].expected);
}
