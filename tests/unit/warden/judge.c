#include "warden/sample.h"

#include <signal.h>
#include <sys/wait.h>

#define EXIT(code) W_EXITCODE(code, 0)
enum { UNSEEN = -1 }; /* As a pod's status is. */

static const struct {
    LzReason cause, owners;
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
    {.owners = LZ_REASON_OUTPUT, .status = SIGKILL, .expected = LZ_REASON_OUTPUT},
    {.owners = LZ_REASON_CANCELLED, .status = SIGKILL, .seconds_since_oom = 1, .expected = LZ_REASON_CANCELLED},
};
TEST_EACH(reason_is_what_ended_the_run, endings) {
    LzWatch watch = sample_watch();
    int status = endings[_i].status, seconds = endings[_i].seconds_since_oom;
    watch.cause = endings[_i].cause;
    watch.last_oom = seconds ? watch.ended - seconds * G_TIME_SPAN_SECOND : 0;
    lz_watch_judge(&watch, status == UNSEEN ? NULL : &(LzEnding){.reason = endings[_i].owners, .status = status});
    ck_assert_uint_eq(watch.verdict.reason, endings[_i].expected);
    ck_assert_int_eq(watch.verdict.signal, status == SIGKILL ? SIGKILL : -1);
    ck_assert_int_eq(watch.verdict.exit_code, status == SIGKILL || status == UNSEEN ? -1 : WEXITSTATUS(status));
    ck_assert_int_eq(lz_strings_have(watch.verdict.limits_hit, "timeout"), endings[_i].expected == LZ_REASON_TIMEOUT);
}

TEST(container_that_never_started_was_cancelled) {
    LzWatch watch = sample_watch();
    watch.started = 0;
    lz_watch_judge(&watch, NULL);
    ck_assert_uint_eq(watch.verdict.reason, LZ_REASON_CANCELLED);
}

static const char *hint(LzWatch *watch, LzEnding ending) {
    lz_watch_judge(watch, &ending);
    return watch->verdict.hint;
}

TEST(hint_tells_of_every_cause_with_the_gravest_and_latest_first) {
    LzWatch watch = sample_watch();
    LzEnding killed = {.status = SIGKILL}, failed = {.status = EXIT(1)};
    ck_assert_ptr_null(hint(&watch, failed));
    ck_assert_pstr_eq(hint(&watch, killed), "the command was ended by signal 9 (Killed), not by a limit");
    lz_watch_deny(&watch, "syscall", "chroot", "do without");
    ck_assert_pstr_eq(hint(&watch, failed), "chroot was denied: do without");
    lz_watch_deny(&watch, "egress", "a.test:80", "allow it");
    ck_assert_pstr_eq(hint(&watch, failed), "a.test:80 was denied: allow it. Also, chroot was denied: do without");
    lz_watch_deny(&watch, "syscall", "chroot", "do without");
    lz_watch_hit(&watch, "pids");
    lz_watch_count(&watch, LZ_CALL_ESCAPE, "bpf", "bpf");
    const char *all = "bpf was denied as an attempt to escape; do the job without it. "
                      "Also, fork failed: the sandbox allows 128 processes. "
                      "Also, chroot was denied: do without. Also, a.test:80 was denied: allow it";
    ck_assert_pstr_eq(hint(&watch, failed), all);
    ck_assert_pstr_eq(hint(&watch, (LzEnding){.hint = "the owner's"}), "the owner's");
    watch.cause = LZ_REASON_TIMEOUT;
    g_strlcpy(killed.hint, "what the owner made of our kill", sizeof killed.hint);
    ck_assert_pstr_eq(hint(&watch, killed),
                      format("the run was stopped at its time limit of 5m; do less in one run. Also, %s", all));
}

TEST(hint_names_what_it_has_no_room_to_explain_and_counts_the_rest) {
    LzWatch watch = sample_watch();
    for (int i = 0; i < 64; i++)
        lz_watch_deny(&watch, "egress", format("host-%02d.example.test:443", i), "no rule allows it");
    const char *text = hint(&watch, (LzEnding){.status = EXIT(1)});
    ck_assert(g_str_has_prefix(text, "host-63.example.test:443 was denied: no rule allows it. Also, host-62."));
    ck_assert_ptr_nonnull(strstr(text, "allows it. Also: host-53.example.test:443, host-52.example.test:443, "));
    ck_assert_pstr_eq(strstr(text, "host-40"), "host-40.example.test:443, and 40 more");
}

TEST(hint_gives_the_limit_in_force_and_blames_files_that_filled_it) {
    LzWatch watch = sample_watch();
    test_write("memory.max", "67108864\n", 0644);
    lz_watch_hit(&watch, "memory");
    ck_assert_pstr_eq(hint(&watch, (LzEnding){0}),
                      "a process was killed for memory: the sandbox allows 64Mi; work on smaller pieces");
    watch.workspace_bytes = 60 << 20;
    ck_assert_pstr_eq(hint(&watch, (LzEnding){0}),
                      "a process was killed for memory: the sandbox allows 64Mi, and files "
                      "in /workspace and /tmp count; write less");
}

TEST(cut_output_is_a_hit_even_if_the_command_succeeded) {
    LzWatch watch = sample_watch();
    ck_assert_pstr_eq(hint(&watch, (LzEnding){.truncated = true}),
                      "the output was cut at its limit of 16Mi; print less, or write to a file");
    ck_assert(watch.verdict.truncated && watch.verdict.exit_code == 0);
    ck_assert_str_eq(test_join(watch.verdict.limits_hit), "output");
}
