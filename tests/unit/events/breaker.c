#include "events/breaker.h"
#include "base/fd.h"
#include "events/session.h"
#include "events/store.h"
#include "policy/sample.h"

#define AT(seconds) ((1000 + (seconds)) * G_TIME_SPAN_SECOND)

static LzPolicy policy;
static LzBreaker breaker;
static LzRecentRuns recent;

static LzBreakerRun run_called(const char *id, bool is_pod) {
    policy = policy_of("breaker: {failures: 2, window: 10s, cooldown: 30s}");
    return (LzBreakerRun){"agent", id, is_pod, .policy = &policy};
}

static const char *state_at(int64_t now) {
    lz_breaker_age(&breaker, now);
    return format("%s %d", lz_name_of(lz_breaker_state_names, lz_breaker_state(&breaker, now)),
                  lz_breaker_seconds_left(&breaker, now));
}

static void note(int count, LzRunOutcome outcome, int64_t started, int64_t decided) {
    for (int i = 0; i < count; i++)
        lz_list_append(arena, recent, ((LzRecentRun){0, outcome, started, decided}));
}

static void offend_by(const char *offence, const LzBreakerRun *run, int64_t now) {
    note(1, lz_breaker_is_rated(run, offence) ? LZ_RUN_FAILED : LZ_RUN_ESCAPED, run->started ? run->started : now, now);
    lz_breaker_age(&breaker, now);
    lz_breaker_count(arena, &breaker, run, offence, recent, now);
}

static void offend(const LzBreakerRun *run, int64_t now) {
    offend_by("oom", run, now);
}

static void start_anew(void) {
    breaker = (LzBreaker){0};
    recent = (LzRecentRuns){0};
}

/* Returns the state afterwards. */
static const char *fail_runs(int count, const char *offence, int64_t started, int64_t now) {
    LzBreakerRun run = run_called("one", false);
    run.started = started;
    for (int i = 0; i < count; i++)
        offend_by(offence, &run, now);
    return state_at(now);
}

static LzBreakerRun open_at_0(bool is_pod) {
    LzBreakerRun run = run_called("old", is_pod);
    start_anew();
    offend(&run, AT(-1));
    offend(&run, AT(0));
    return run;
}

TEST(only_failures_within_the_window_open_it) {
    LzBreakerRun run = run_called("one", false);
    start_anew();
    offend(&run, AT(0));
    offend(&run, AT(10));
    ck_assert_str_eq(state_at(AT(10)), "closed 0");
    offend(&run, AT(19));
    ck_assert_str_eq(state_at(AT(19) + 1), "open 30");
    ck_assert_str_eq(state_at(AT(49) - 1), "open 1");
    ck_assert_str_eq(state_at(AT(49)), "half_open 0");
}

TEST(failures_open_it_only_at_the_rate) {
    start_anew();
    note(2, LZ_RUN_PASSED, AT(0), AT(1));
    ck_assert_str_eq(fail_runs(7, "oom", AT(1), AT(2)), "closed 0");
    ck_assert_str_eq(fail_runs(1, "oom", AT(1), AT(2)), "open 30");
}

TEST(runs_that_passed_before_the_window_are_no_excuse) {
    start_anew();
    note(100, LZ_RUN_PASSED, AT(0), AT(1));
    ck_assert_str_eq(fail_runs(2, "oom", AT(11), AT(12)), "open 30");
}

TEST(escapes_open_it_at_any_rate_and_other_failures_do_not_help_them) {
    start_anew();
    note(100, LZ_RUN_PASSED, AT(0), AT(1));
    fail_runs(10, "timeout", AT(1), AT(2));
    ck_assert_str_eq(fail_runs(1, "escape", AT(1), AT(2)), "closed 0");
    ck_assert_str_eq(fail_runs(1, "escape", AT(1), AT(2)), "open 30");
}

TEST(slow_failures_are_weighed_against_the_runs_of_their_time) {
    start_anew();
    note(180, LZ_RUN_PASSED, AT(0), AT(1));
    ck_assert_str_eq(fail_runs(20, "timeout", AT(2), AT(302)), "closed 0");
}

TEST(quick_failures_are_weighed_against_older_runs_that_go_on) {
    start_anew();
    note(18, LZ_RUN_UNDECIDED, AT(0), 0);
    ck_assert_str_eq(fail_runs(2, "oom", AT(1), AT(2)), "closed 0");
}

TEST(stuck_agent_is_not_excused_by_the_runs_that_it_has_started_since) {
    start_anew();
    note(100, LZ_RUN_UNDECIDED, AT(5), 0);
    ck_assert_str_eq(fail_runs(2, "timeout", AT(0), AT(9)), "open 30");
}

TEST(long_trial_is_joined_by_others_and_any_of_them_decides) {
    open_at_0(false);
    LzBreakerRun first = run_called("first", false), second = run_called("second", false);
    first.started = AT(30);
    second.started = AT(60);
    lz_breaker_begin_trial(&breaker, &first, first.started);
    ck_assert_str_eq(state_at(AT(59)), "half_open 1");
    ck_assert_str_eq(state_at(AT(60)), "half_open 0");
    lz_breaker_begin_trial(&breaker, &second, second.started);
    ck_assert_str_eq(state_at(AT(61)), "half_open 1");
    LzBreaker undecided = breaker;
    offend(&first, AT(62));
    ck_assert_str_eq(state_at(AT(62)), "open 30");
    breaker = undecided;
    lz_breaker_end_trial(&breaker, &first, true);
    ck_assert_str_eq(state_at(AT(62)), "closed 0");
}

TEST(further_pod_does_not_put_off_the_end_of_the_trial) {
    open_at_0(true);
    breaker.window = 100 * G_TIME_SPAN_SECOND;
    LzBreakerRun first = run_called("first", true), second = run_called("second", true);
    lz_breaker_begin_trial(&breaker, &first, AT(30));
    ck_assert_str_eq(state_at(AT(60)), "half_open 0");
    lz_breaker_begin_trial(&breaker, &second, AT(60));
    ck_assert_str_eq(state_at(AT(130)), "closed 0");
}

TEST(run_from_before_neither_prolongs_it_nor_decides) {
    LzBreakerRun old = open_at_0(false), trial = run_called("trial", false);
    offend(&old, AT(20));
    ck_assert_str_eq(state_at(AT(30)), "half_open 0");
    lz_breaker_begin_trial(&breaker, &trial, AT(30));
    offend(&old, AT(31));
    lz_breaker_end_trial(&breaker, &old, true);
    ck_assert_str_eq(state_at(AT(32)), "half_open 1");
    offend(&trial, AT(33));
    lz_breaker_end_trial(&breaker, &trial, true);
    ck_assert_str_eq(state_at(AT(33)), "open 30");
}

TEST(lost_trial_gives_way_to_another) {
    LzBreakerRun run = open_at_0(false);
    lz_breaker_begin_trial(&breaker, &run, AT(30));
    breaker.next_trial_at = 0; /* As release 0.1 stores it. */
    ck_assert_str_eq(state_at(AT(30) + policy.limits.timeout), "half_open 1");
    ck_assert_str_eq(state_at(AT(3600)), "half_open 0");
}

TEST(pod_passes_its_trial_by_lasting_a_window) {
    LzBreakerRun run = open_at_0(true);
    lz_breaker_begin_trial(&breaker, &run, AT(30));
    ck_assert_str_eq(state_at(AT(39)), "half_open 1");
    ck_assert_str_eq(state_at(AT(40)), "closed 0");
}

TEST(clock_that_is_set_back_does_not_keep_it_open) {
    open_at_0(false);
    ck_assert_str_eq(state_at(AT(-900)), "half_open 0");
}

TEST(pods_count_only_escapes_unless_told) {
    LzBreakerRun pod = run_called("pod", true), run = run_called("run", false);
    ck_assert(lz_breaker_minds(&pod, "escape") && !lz_breaker_minds(&pod, "oom") && lz_breaker_minds(&run, "oom"));
    policy = policy_of("breaker: {counts: [oom]}");
    ck_assert(!lz_breaker_minds(&pod, "escape") && lz_breaker_minds(&pod, "oom"));
}

TEST(breaker_of_format_1_is_read) {
    int seconds = 0;
    test_write("breakers/uid:7%2Fcoder",
               format("{\"version\":1,\"cause\":\"oom\",\"failures\":[1],\"window\":60000000,\"cooldown\":3600000000,"
                      "\"opened_at\":%" G_GINT64_FORMAT ",\"trial_until\":0,\"trial_is_pod\":false}\n",
                      g_get_real_time()),
               0600);
    ck_assert(!lz_breakers_admit(test_open_dir("."), &(LzBreakerRun){.agent = "uid:7/coder"}, &seconds, &error));
    ck_assert(lz_forgive(&error, LZ_BREAKER_REFUSES));
    ck_assert_int_gt(seconds, 3000);
}

TEST(short_name_must_fit_one_agent) {
    LzBreakerRun run = run_called("one", false);
    int data_fd = test_open_dir(".");
    for (const char *const *agent = (const char *[]){"uid:1/coder", "namespace:coder", "namespace:agents", NULL};
         *agent; agent++) {
        run.agent = *agent;
        lz_breakers_count(data_fd, &run, "oom");
    }
    ck_assert_pstr_eq(lz_breakers_find(arena, data_fd, "agents", &error), "namespace:agents");
    assert_fails(lz_breakers_find(arena, data_fd, "gents", &error),
                 "there is no breaker for 'gents'; see 'lazaret breaker ls'");
    assert_fails(lz_breakers_find(arena, data_fd, "coder", &error),
                 "'coder' may be 'namespace:coder' or 'uid:1/coder'");
}

static void pass_runs(int data_fd, LzBreakerRun *run, int count) {
    for (int i = 0; i < count; i++) {
        run->started = 0;
        assert_ok(lz_breakers_admit(data_fd, run, NULL, &error));
        run->started = g_get_real_time();
        lz_breakers_note_end(data_fd, run);
    }
}

static void fail_run(int data_fd, LzBreakerRun *run, const char *offence) {
    run->started = 0;
    assert_ok(lz_breakers_admit(data_fd, run, NULL, &error));
    run->started = g_get_real_time();
    ck_assert(lz_breakers_count(data_fd, run, offence));
}

TEST(each_run_is_stored_once_and_only_the_latest_stay) {
    LzBreakerRun run = run_called("lasting", false);
    int data_fd = test_open_dir(".");
    pass_runs(data_fd, &run, 3);
    fail_run(data_fd, &run, "oom");
    ck_assert(lz_breakers_count(data_fd, &run, "escape"));
    recent = lz_recent_read(arena, data_fd, "agent");
    ck_assert_uint_eq(recent.count, 4);
    ck_assert(recent.items[2].outcome == LZ_RUN_PASSED && recent.items[3].outcome == LZ_RUN_ESCAPED);
    pass_runs(data_fd, &run, LZ_MAX_RECENT);
    recent = lz_recent_read(arena, data_fd, "agent");
    ck_assert_uint_eq(recent.count, LZ_MAX_RECENT);
    LZ_EACH (each, recent)
        ck_assert_uint_eq(each->outcome, LZ_RUN_PASSED);
}

static const int runs_before[] = {0, LZ_MAX_RECENT - 100};
TEST_EACH(slow_run_is_found_behind_many_later_ones, runs_before) {
    LzBreakerRun slow = run_called("slow", false), quick = run_called("quick", false);
    int data_fd = test_open_dir(".");
    pass_runs(data_fd, &quick, runs_before[_i]);
    assert_ok(lz_breakers_admit(data_fd, &slow, NULL, &error));
    slow.started = g_get_real_time();
    pass_runs(data_fd, &quick, 1000);
    ck_assert(lz_breakers_count(data_fd, &slow, "timeout"));
    ck_assert_uint_eq(lz_recent_read(arena, data_fd, "agent").items[runs_before[_i]].outcome, LZ_RUN_FAILED);
}

TEST(release_0_1_sees_no_rated_failure_and_cannot_erase_one) {
    LzBreakerRun run = run_called("one", false);
    int data_fd = test_open_dir(".");
    pass_runs(data_fd, &run, 1);
    for (int i = 0; i < 3; i++)
        fail_run(data_fd, &run, "oom");
    ck_assert_ptr_nonnull(strstr(test_contents("breakers/agent"), "{\"version\":1,\"cause\":\"oom\",\"failures\":[],"));
    ck_assert_int_eq(unlink("breakers/agent"), 0); /* It takes such a file to be blank. */
    fail_run(data_fd, &run, "oom");
    ck_assert(!lz_breakers_admit(data_fd, &run, NULL, &error));
    ck_assert(lz_forgive(&error, LZ_BREAKER_REFUSES));
}

TEST(damaged_file_of_recent_runs_starts_anew) {
    LzBreakerRun run = run_called("one", false);
    int data_fd = test_open_dir(".");
    test_write("recent/agent", keep(g_strnfill(100, 'x')), 0600);
    fail_run(data_fd, &run, "oom");
    ck_assert_uint_eq(lz_recent_read(arena, data_fd, "agent").count, 1);
}

TEST(sweep_removes_what_has_expired_and_what_an_ended_session_has_left) {
    LzBreakerRun run = run_called("one", false);
    int data_fd = test_open_dir("."), session_fd = -1;
    ck_assert(lz_recent_add(data_fd, "gone", &(LzRecentRun){0}, g_get_real_time()));
    run.agent = lz_session_begin(arena, data_fd, &session_fd, &error);
    fail_run(data_fd, &run, "oom");
    lz_breakers_sweep(data_fd);
    ck_assert(test_list("breakers").count == 1 && test_list("recent").count == 1);
    lz_fd_clear(&session_fd);
    lz_breakers_sweep(data_fd);
    ck_assert(test_list("breakers").count == 0 && test_list("recent").count == 0);
}
