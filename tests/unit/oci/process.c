#include "oci/process.h"
#include "test.h"

#define SH "'args': ['sh'], 'cwd': '/', "

static LzProcess process;

TEST(user_and_limits_are_read_exactly) {
    assert_ok(test_read(&lz_process_type,
                        "{" SH "'user': {'uid': 4294967294, 'gid': 2, 'umask': 0},"
                        "'rlimits': [{'type': 'RLIMIT_CORE', 'soft': 1, 'hard': 18446744073709551615}]}",
                        &process));
    ck_assert(process.user.uid == UINT32_MAX - 1 && process.user.gid == 2 && *process.user.umask == 0);
    ck_assert(process.rlimits.items[0].soft == 1 && process.rlimits.items[0].hard == UINT64_MAX);
    ck_assert_ptr_null(process.args.items[1]);
}

static const Case refused[] = {
    {"'args': [], 'cwd': '/'", "args must name a program"},
    {"'args': [''], 'cwd': '/'", "args must name a program"},
    {"'args': ['sh'], 'cwd': 'tmp'", "cwd 'tmp' must be an absolute path"},
    {SH "'env': ['A']", "env entry 'A' must have the form NAME=value"},
    {SH "'env': ['=a']", "env entry '=a' must have the form NAME=value"},
    {SH "'user': {'uid': 4294967295}", "user.uid: 4294967295 is not a valid id"},
    {SH "'user': {'gid': 4294967296}", "user.gid: expected an unsigned 32-bit integer"},
    {SH "'rlimits': [{'type': 'RLIMIT_AS', 'soft': 2, 'hard': 1}]",
     "rlimits[0]: the soft limit of RLIMIT_AS is above its hard limit"},
    {SH "'rlimits': [{'type': 'RLIMIT_AS', 'soft': 1, 'hard': 1}, {'type': 'RLIMIT_AS', 'soft': 1, 'hard': 1}]",
     "rlimits has RLIMIT_AS twice"},
    {SH "'scheduler': {'policy': 'SCHED_OTHER', 'nice': 20}", "scheduler: nice must be from -20 to 19"},
    {SH "'ioPriority': {'class': 'IOPRIO_CLASS_BE', 'priority': 8}", "ioPriority: priority must be from 0 to 7"},
    {SH "'execCPUAffinity': {'final': 'x'}",
     "execCPUAffinity.final: 'x' is not a list such as 0-3,7 of numbers below 1024"},
};
TEST_EACH(bad_process_is_refused, refused) {
    assert_fails(test_read(&lz_process_type, format("{%s}", refused[_i].given), &process), refused[_i].expected);
}
