#include "warden/sample.h"

#include <signal.h>
#include <sys/wait.h>

#define EXIT(code) W_EXITCODE(code, 0)
enum { UNSEEN = -1 }; /* As a pod's status is. */

static const struct {
    LzReason cause, given;
    int status, seconds_since_oom;
    LzReason expected;
} endings[] = {
    {.status = EXIT(137), .expected = LZ_REASON_EXITED},
    {.status = SIGKILL, .expected = LZ_REASON_SIGNALED},
    {.status = UNSEEN, .expected = LZ_REASON_EXITED},
    {.status = SIGKILL, .seconds_since_oom = 1, .expected = LZ_REASON_OOM},
    {.status = EXIT(137), .seconds_since_oom = 1, .expected = LZ_REASON_OOM},
    {.status = UNSEEN, .seconds_since_oom = 1, .expected = LZ_REASON_OOM},
    {.status = EXIT(0), .seconds_since_oom = 1, .expected = LZ_REASON_EXITED},
    {.status = SIGKILL, .seconds_since_oom = 30, .expected = LZ_REASON_SIGNALED},
    {.cause = LZ_REASON_TIMEOUT, .status = SIGKILL, .seconds_since_oom = 1, .expected = LZ_REASON_TIMEOUT},
    {.cause = LZ_REASON_TIMEOUT, .status = UNSEEN, .expected = LZ_REASON_TIMEOUT},
    {.cause = LZ_REASON_TIMEOUT, .status = EXIT(0), .expected = LZ_REASON_EXITED}, /* It beat the kill. */
    {.cause = LZ_REASON_ESCAPE, .status = EXIT(0), .expected = LZ_REASON_ESCAPE},
    {.given = LZ_REASON_OUTPUT, .status = SIGKILL, .expected = LZ_REASON_OUTPUT},
    {.given = LZ_REASON_CANCELLED, .status = SIGKILL, .seconds_since_oom = 1, .expected = LZ_REASON_CANCELLED},
};
TEST_EACH(reason_is_what_ended_the_run, endings) {
    LzRun *run = sample_run();
    int status = endings[_i].status, seconds = endings[_i].seconds_since_oom;
    run->cause = endings[_i].cause;
    run->last_oom = seconds ? run->stopped - seconds * G_TIME_SPAN_SECOND : 0;
    lz_run_judge(run, &(LzEnding){.reason = endings[_i].given, .status = status});
    ck_assert_uint_eq(run->verdict.reason, endings[_i].expected);
    ck_assert_int_eq(run->verdict.signal, status == SIGKILL ? SIGKILL : -1);
    ck_assert_int_eq(run->verdict.exit_code, status == SIGKILL || status == UNSEEN ? -1 : WEXITSTATUS(status));
    ck_assert_int_eq(lz_strings_have(run->verdict.limits_hit, "timeout"), endings[_i].expected == LZ_REASON_TIMEOUT);
}

TEST(container_that_never_started_was_cancelled) {
    LzRun *run = sample_run();
    run->started = 0;
    lz_run_judge(run, &(LzEnding){.status = UNSEEN});
    ck_assert_uint_eq(run->verdict.reason, LZ_REASON_CANCELLED);
}

static const char *hint(LzRun *run, LzEnding ending) {
    lz_run_judge(run, &ending);
    return run->verdict.hint;
}

TEST(hint_tells_of_every_cause_with_the_gravest_and_latest_first) {
    LzRun *run = sample_run();
    LzEnding killed = {.status = SIGKILL}, failed = {.status = EXIT(1)};
    ck_assert_ptr_null(hint(run, failed));
    ck_assert_pstr_eq(hint(run, killed), "the command was ended by signal 9 (Killed), not by a limit");
    deny(run, "syscall", "chroot", "do without");
    ck_assert_pstr_eq(hint(run, failed), "chroot was denied: do without");
    deny(run, "egress", "a.test:80", "allow it");
    ck_assert_pstr_eq(hint(run, failed), "a.test:80 was denied: allow it. Also, chroot was denied: do without");
    deny(run, "syscall", "chroot", "do without");
    lz_run_hit(run, "pids", LZ_TELL);
    try_escape(run);
    const char *all = "bpf was denied as an attempt to escape; do the job without it. "
                      "Also, fork failed: the sandbox allows 128 processes. "
                      "Also, chroot was denied: do without. Also, a.test:80 was denied: allow it";
    ck_assert_pstr_eq(hint(run, failed), all);
    ck_assert_pstr_eq(hint(run, (LzEnding){.hint = "the supervisor's"}), "the supervisor's");
    run->cause = LZ_REASON_TIMEOUT;
    killed.hint = "what the supervisor made of our kill";
    ck_assert_pstr_eq(hint(run, killed),
                      format("the run was stopped at its time limit of 5m; do less in one run. Also, %s", all));
}

TEST(hint_names_what_it_has_no_room_to_explain_and_counts_the_rest) {
    LzRun *run = sample_run();
    for (int i = 0; i < 64; i++)
        deny(run, "egress", format("host-%02d.example.test:443", i), "no rule allows it");
    const char *text = hint(run, (LzEnding){.status = EXIT(1)});
    ck_assert(g_str_has_prefix(text, "host-63.example.test:443 was denied: no rule allows it. Also, host-62."));
    ck_assert_ptr_nonnull(strstr(text, "allows it. Also: host-53.example.test:443, host-52.example.test:443, "));
    ck_assert_pstr_eq(strstr(text, "host-40"), "host-40.example.test:443, and 40 more");
}

TEST(hint_gives_the_limit_in_force_and_blames_files_that_filled_it) {
    LzRun *run = sample_run();
    test_write("memory.max", "67108864\n", 0644);
    lz_run_hit(run, "memory", LZ_TELL);
    ck_assert_pstr_eq(hint(run, (LzEnding){0}),
                      "a process was killed for memory: the sandbox allows 64Mi; work on smaller pieces");
    run->workspace_bytes = 60 << 20;
    ck_assert_pstr_eq(hint(run, (LzEnding){0}),
                      "a process was killed for memory: the sandbox allows 64Mi, and files "
                      "in /workspace and /tmp count; write less");
}

TEST(cut_output_is_a_hit_even_if_the_command_succeeded) {
    LzRun *run = sample_run();
    ck_assert_pstr_eq(hint(run, (LzEnding){.truncated = true}),
                      "the output was cut at its limit of 16Mi; print less, or write to a file");
    ck_assert(run->verdict.truncated && run->verdict.exit_code == 0);
    ck_assert_str_eq(test_join(run->verdict.limits_hit), "output");
}
