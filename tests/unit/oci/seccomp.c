#include "oci/seccomp.h"
#include "test.h"

#define RULE(members) "{'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': [{" members "}]}"

static const Case refused[] = {
    {"{'defaultAction': 'SCMP_ACT_NOTIFY'}", "SCMP_ACT_NOTIFY cannot be the defaultAction"},
    {RULE("'names': ['read'], 'action': 'SCMP_ACT_NOTIFY'"), "SCMP_ACT_NOTIFY needs a listenerPath"},
    {RULE("'names': ['write'], 'action': 'SCMP_ACT_NOTIFY'"),
     "syscalls[0]: SCMP_ACT_NOTIFY cannot be used for the write syscall"},
    {RULE("'names': [], 'action': 'SCMP_ACT_LOG', 'args': [{'index': 6, 'op': 'SCMP_CMP_EQ'}]"),
     "syscalls[0].args[0]: index must be from 0 to 5"},
};
TEST_EACH(bad_profile_is_refused, refused) {
    assert_fails(test_read(&lz_seccomp_type, refused[_i].given, &(LzSeccomp){0}), refused[_i].expected);
}
