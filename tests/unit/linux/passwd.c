#include "linux/passwd.h"
#include "test.h"

static const Case homes[] = {
    {"a:x:70:7::/other:\nb:x:7:0::/first:/bin/sh\nc:x:7:0::/second:", "/first"},
    {"b:x:7:0::/crlf\r\n", "/crlf"},
    {"#b:x:7:0::/comment:", NULL},
    {"\nb:x:7\n", NULL},
    {"b:x:7:0:::/bin/sh", NULL},
    {"b:x:4294967303:0::/wrapped:", NULL},
};
TEST_EACH(home_is_that_of_the_first_whole_entry, homes) {
    ck_assert_pstr_eq(keep(lz_passwd_find(homes[_i].given, strlen(homes[_i].given), 7, LZ_PASSWD_HOME)),
                      homes[_i].expected);
}
