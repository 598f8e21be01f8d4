#include "linux/account.h"
#include "test.h"

static const char passwd[] =
    "#node:x:1:1::/:/bin/sh\r\nroot:x:0:0::/root:/bin/sh\r\nnode:x:1000:1001::/home/node:/bin/sh\r\n"
    "homeless:x:5:5:::\nbig:x:70000:0::/:\nbroken:x:6";
static const char group[] = "users:x:100:node,other\naudio:x:29:nodes\nsudo:x:27:node\nhigh:x:70000:node";

static const Case users[] = {
    {"node", "node 1000 1001 /home/node 1001 100 27"},
    {"1000", "node 1000 1001 /home/node 1001 100 27"},
    {"node:audio", "node 1000 29 /home/node 29"},
    {"node:7", "node 1000 7 /home/node 7"},
    {"1234", "- 1234 0 / 0"},
    {"1234:users", "- 1234 100 / 100"},
    {"homeless", "homeless 5 5 / 5"},
    {"nobody", "there is no user 'nobody' in /etc/passwd"},
    {"node:wheel", "there is no group 'wheel' in /etc/group"},
    {"big", "user 'big' has an id above 65535, the highest of a sandbox"},
    {"broken", "user 'broken' has no group in /etc/passwd"},
};

TEST_EACH(user_is_found_as_docker_finds_it, users) {
    LzAccount account;
    if (!lz_account_resolve(arena, passwd, group, users[_i].given, &account, &error)) {
        ck_assert_str_eq(error->message, users[_i].expected);
        g_clear_error(&error);
        return;
    }
    const char *text = format("%s %u %u %s", account.name ? account.name : "-", account.uid, account.gid, account.home);
    LZ_EACH (gid, account.groups)
        text = format("%s %u", text, *gid);
    ck_assert_str_eq(text, users[_i].expected);
}
END_TEST

TEST(root_needs_no_files_and_a_fifo_is_not_opened) {
    LzAccount account = {.uid = 7};
    ck_assert(mkdir("etc", 0755) == 0 && mkfifo("etc/passwd", 0644) == 0);
    assert_ok(lz_account_look_up(arena, test_open_dir("."), "root", &account, &error));
    ck_assert(account.uid == 0 && !account.name);
}
END_TEST
