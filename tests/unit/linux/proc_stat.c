#include "linux/proc_stat.h"
#include "test.h"

#include <sys/prctl.h>

static const char *const names[] = {"plain", "a b c", ") 1 2 (", "a\nb"};

TEST_EACH(fields_are_found_whatever_the_name_holds, names) {
    LzProcStat stat;
    ck_assert_int_eq(prctl(PR_SET_NAME, names[_i]), 0);
    assert_ok(lz_proc_stat_read("self", &stat, &error));
    ck_assert_uint_eq(stat.fields[LZ_STAT_ARG_START], (uintptr_t) program_invocation_name);
    ck_assert_uint_lt(stat.fields[LZ_STAT_START_CODE], (uintptr_t) lz_proc_stat_read);
    ck_assert_uint_gt(stat.fields[LZ_STAT_END_CODE], (uintptr_t) lz_proc_stat_read);
}
END_TEST
