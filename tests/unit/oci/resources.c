#include "oci/resources.h"
#include "test.h"

static LzResources resources;

TEST(absent_members_of_a_device_rule_mean_any) {
    assert_ok(test_read(&lz_resources_type, "{'devices': [{'major': 0}]}", &resources));
    LzDeviceRule rule = resources.devices.items[0];
    ck_assert(!rule.allow && rule.type == 'a' && rule.major == 0 && rule.minor == LZ_ANY
              && rule.access == LZ_DEVICE_ALL);
}

static const Case refused[] = {
    {"{'devices': [{'access': 'rx'}]}", "devices[0]: access must be made of r, w and m"},
    {"{'devices': [{'major': 4294967297}]}", "devices[0]: major or minor is out of range"},
    {"{'memory': {'limit': -2}}", "memory: a size must be positive, or -1 for no limit"},
    {"{'hugepageLimits': [{'pageSize': '../x', 'limit': 1}]}", "hugepageLimits: '../x' must not contain a slash"},
    {"{'unified': {'a.b/c': '1'}}", "unified: 'a.b/c' must not contain a slash"},
    {"{'unified': {'..': '1'}}", "unified: '..' must have the form CONTROLLER.PARAMETER"},
};
TEST_EACH(bad_resources_are_refused, refused) {
    assert_fails(test_read(&lz_resources_type, refused[_i].given, &resources), refused[_i].expected);
}
