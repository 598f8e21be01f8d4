#include "warden/sample.h"

#include <sys/socket.h>

static int proxy_fd;

static LzWatch hearing(LzRole role) {
    static LzTerms terms;
    static LzWarden warden = {.terms = &terms};
    int ends[2];
    LzWatch watch = sample_watch();
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    terms.role = role;
    proxy_fd = ends[1];
    watch.warden = &warden;
    watch.ended = 0;
    watch.container->pidfd = -1;
    watch.container->state.cgroup.dirs.count = 0;
    watch.events_left[LZ_CALL_DENIED] = watch.events_left[LZ_CALL_ESCAPE] = 9;
    watch.polled = g_array_new(false, false, sizeof(struct pollfd));
    for (int row = 0; row < LZ_WATCH_FIXED; row++)
        g_array_append_vals(watch.polled, &(struct pollfd){.fd = row == LZ_WATCH_PROXY ? ends[0] : -1}, 1);
    return watch;
}

static void report(LzWatch *watch, LzProxyReport news) {
    ck_assert_int_eq(write(proxy_fd, &news, sizeof news), sizeof news);
    lz_watch_drain_proxy(watch);
}

static const struct {
    LzRole role;
    bool follows;
    LzReason cause;
} wardens[] = {
    {LZ_FOR_SANDBOX, false, LZ_REASON_ESCAPE},
    {LZ_FOR_PAUSE, false, LZ_REASON_NONE},
    {LZ_FOR_CALLER, true, LZ_REASON_ESCAPE},
};
TEST_EACH(metadata_is_an_escape_that_ends_the_workload_and_is_journalled_once, wardens) {
    LzWatch watch = hearing(wardens[_i].role);
    LzPolicy policy = policy_of("on_escape: kill");
    watch.policy = &policy;
    watch.follows = wardens[_i].follows;
    report(&watch, (LzProxyReport){LZ_EGRESS_METADATA, {"made-up.test", .port = 80}});
    ck_assert_uint_eq(watch.verdict.escape_attempts.count, 1);
    ck_assert_str_eq(watch.verdict.escape_attempts.items->kind, "metadata");
    ck_assert_uint_eq(watch.cause, wardens[_i].cause);
    ck_assert_int_eq(access("journal.jsonl", F_OK) == 0, !watch.follows);
    g_array_unref(watch.polled);
}

TEST(report_that_no_honest_proxy_sends_is_dropped) {
    LzWatch watch = hearing(LZ_FOR_SANDBOX);
    report(&watch, (LzProxyReport){LZ_EGRESS_RULINGS, {"a.test", .port = 80}});
    report(&watch, (LzProxyReport){LZ_EGRESS_UNLISTED, {"a\n.test", .port = 80}});
    report(&watch, (LzProxyReport){LZ_EGRESS_UNLISTED, {"b.test", .port = 80}});
    ck_assert_uint_eq(watch.verdict.denied.count, 1);
    ck_assert_str_eq(watch.verdict.denied.items->name, "b.test:80");
    g_array_unref(watch.polled);
}
