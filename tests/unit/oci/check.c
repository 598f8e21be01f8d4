#include "oci/check.h"
#include "test.h"

static bool check(const char *members, uint32_t separate) {
    char *text = test_json(format("{'root': {'path': 'r'}, 'process': {'args': ['sh'], 'cwd': '/'}, %s}", members));
    LzConfig config;
    assert_ok(lz_config_parse(arena, text, strlen(text), &config, &error));
    return lz_check_config(&config, separate, &error);
}

static const LzName sysctls[] = {{"net.ipv4.ip_forward", CLONE_NEWNET},
                                 {"kernel/shmmax", CLONE_NEWIPC},
                                 {"fs.mqueue.msg_max", CLONE_NEWIPC},
                                 {"kernel.domainname", CLONE_NEWUTS}};
TEST_EACH(sysctl_needs_its_own_namespace, sysctls) {
    const char *members = format("'linux': {'sysctl': {'%s': '1'}}", sysctls[_i].name);
    assert_ok(check(members, sysctls[_i].value));
    assert_fails(check(members, ~sysctls[_i].value),
                 format("linux.sysctl: '%s' needs a %s namespace other than the host's", sysctls[_i].name,
                        lz_name_of(lz_namespace_names, sysctls[_i].value)));
}

static const char *const host_sysctls[] = {
    "kernel.sem_next_id", "kernel/domainname/x",  "kernel//hostname",     "vm.swappiness",
    "network.x",          "net/../vm/swappiness", "net.//.vm.swappiness", ""};
TEST_EACH(sysctl_of_the_host_is_refused, host_sysctls) {
    assert_fails(check(format("'linux': {'sysctl': {'%s': '1'}}", host_sysctls[_i]), UINT32_MAX),
                 format("linux.sysctl: '%s' is not in a separate kernel namespace", host_sysctls[_i]));
}

static const char *const hostname_sysctls[] = {"kernel.hostname", "kernel/hostname"};
TEST_EACH(hostname_is_no_sysctl, hostname_sysctls) {
    assert_fails(check(format("'linux': {'sysctl': {'%s': 'x'}}", hostname_sysctls[_i]), UINT32_MAX),
                 format("linux.sysctl: '%s' is not allowed; use the field 'hostname'", hostname_sysctls[_i]));
}

TEST(domainname_must_agree_with_its_field) {
    assert_ok(check("'domainname': 'a', 'linux': {'sysctl': {'kernel.domainname': 'a'}}", UINT32_MAX));
    assert_fails(check("'domainname': 'a', 'linux': {'sysctl': {'kernel/domainname': 'b'}}", UINT32_MAX),
                 "linux.sysctl: 'kernel/domainname' differs from the field 'domainname'");
}

TEST(first_separator_decides_how_a_sysctl_is_spelled) {
    ck_assert_str_eq(keep(lz_sysctl_path("net.eth0/1.x")), "sys/net/eth0.1/x");
    ck_assert_str_eq(keep(lz_sysctl_path("net/eth0.1/x")), "sys/net/eth0.1/x");
}

static const Case refused[] = {
    {"'ociVersion': '2.0.0'", "ociVersion: '2.0.0' is not supported, only 1.x"},
    {"'hostname': 'h'", "hostname needs a uts namespace other than the host's"},
    {"'linux': {'maskedPaths': ['/a']}", "linux.maskedPaths needs a mount namespace other than the host's"},
    {"'linux': {'intelRdt': {}}", "linux.intelRdt: Intel RDT is not supported"},
    {"'linux': {'namespaces': [{'type': 'user'}]}",
     "a new user namespace needs linux.uidMappings and linux.gidMappings"},
    {"'linux': {'uidMappings': [{'hostID': 1, 'size': 1}]}",
     "linux.uidMappings and linux.gidMappings need a user namespace"},
};
TEST_EACH(config_that_cannot_be_honoured_is_refused, refused) {
    assert_fails(check(refused[_i].given, 0), refused[_i].expected);
}

TEST(user_must_be_mapped) {
    LzConfig config = {.uid_map = {&(LzIdRange){10, 1000, 5}, 1}};
    assert_ok(lz_check_user(&config, &(LzUser){.uid = 14}, &error));
    assert_fails(lz_check_user(&config, &(LzUser){.uid = 15}, &error),
                 "process.user: uid 15 is not in linux.uidMappings");
}
