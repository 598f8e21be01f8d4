#include "warden/sample.h"

/* Those of the journal's events, in order. */
static const char *counts(void) {
    static const char key[] = "\"count\":";
    LzStrings found = {0};
    for (const char *at = test_contents("journal.jsonl"); (at = strstr(at, key));) {
        at += strlen(key);
        lz_list_append(arena, found, format("%.*s", (int) strspn(at, G_CSET_DIGITS), at));
    }
    return test_join(found);
}

TEST(million_calls_make_a_few_events_that_add_up) {
    LzRun *run = sample_run();
    for (int i = 0; i < 1000005; i++)
        try_escape(run);
    lz_run_settle_journal(run);
    ck_assert_uint_eq(run->verdict.escape_attempts.items->count, 1000005);
    ck_assert_str_eq(counts(), "1 9 90 900 9000 90000 900000 5");
}

TEST(denied_calls_cannot_use_up_the_events_of_escapes) {
    LzRun *run = sample_run();
    run->journal.events_left[LZ_CALL_DENIED] = run->journal.events_left[LZ_CALL_ESCAPE] = 1;
    for (int i = 0; i < 100; i++)
        deny(run, "syscall", "chroot", NULL);
    try_escape(run);
    run->has_news = false;
    run->journal.last_settled = g_get_monotonic_time();
    lz_run_update_journal(run);
    ck_assert_str_eq(counts(), "1 1");
    lz_run_settle_journal(run);
    ck_assert_str_eq(counts(), "1 1 99");
}

TEST(limit_is_told_once) {
    LzRun *run = sample_run();
    lz_run_hit(run, "pids", LZ_TELL);
    lz_run_hit(run, "pids", LZ_TELL);
    ck_assert_str_eq(test_join(run->verdict.limits_hit), "pids");
    ck_assert_str_eq(counts(), "1");
}
