#include "events/verdict.h"
#include "test.h"

/* Never edit this: verdicts outlive an upgrade, so every later release must open it. */
static const char format_1[] =
    "{'version':1,'id':'box','policy':'pod','namespace':'agents','tier':'process','pooled':false,"
    "'started_at':'2026-01-02T03:04:05.000000006Z','reason':'output','exit_code':0,'signal':null,'wall_ms':41,"
    "'cpu_ms':30,'peak_memory_bytes':4294967297,'truncated':true,'limits_hit':['pids','output'],"
    "'escape_attempts':[{'kind':'keyring','syscall':'keyctl','count':4294967298}],"
    "'denied':[{'kind':'syscall','target':'chroot','count':2}],'enforced':['cgroup','seccomp'],'hint':'do less'}\n";

static LzVerdict verdict;

static bool parse(const char *text) {
    return lz_verdict_parse(arena, test_json(text), &verdict, &error);
}

static const char *compact(void) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_verdict_write(&verdict, NULL, writer);
    return g_strdelimit(keep(lz_writer_finish(writer)), "\"", '\'');
}

static const char *describe(LzTallies tallies) {
    ck_assert_uint_eq(tallies.count, 1);
    return format("%s %s %" G_GUINT64_FORMAT, tallies.items->kind, tallies.items->name, tallies.items->count);
}

TEST(verdict_of_format_1_still_opens_whole) {
    assert_ok(parse(format_1));
    ck_assert_str_eq(
        format("%s %s %s %s %s", verdict.id, verdict.policy, verdict.namespace, verdict.started_at, verdict.hint),
        "box pod agents 2026-01-02T03:04:05.000000006Z do less");
    ck_assert(verdict.reason == LZ_REASON_OUTPUT && verdict.exit_code == 0 && verdict.signal == -1
              && verdict.truncated);
    ck_assert(verdict.wall_ms == 41 && verdict.cpu_ms == 30 && verdict.peak_memory_bytes == 4294967297);
    ck_assert_str_eq(test_join(verdict.limits_hit), "pids output");
    ck_assert_str_eq(test_join(verdict.enforced), "cgroup seccomp");
    ck_assert_str_eq(describe(verdict.escape_attempts), "keyring keyctl 4294967298");
    ck_assert_str_eq(describe(verdict.denied), "syscall chroot 2");
}

TEST(verdict_survives_a_round_trip) {
    assert_ok(parse(format_1));
    assert_ok(parse(keep(lz_verdict_format(&verdict))));
    ck_assert_str_eq(compact(), format_1);
}

TEST(each_reason_keeps_its_name) {
    LzStrings names = test_words("exited signaled timeout oom output escape cancelled refused lost setup_failed");
    verdict = lz_verdict_new(arena, "box");
    LZ_EACH (name, names) {
        verdict.reason++;
        ck_assert_ptr_nonnull(strstr(compact(), format("'reason':'%s'", *name)));
    }
}

TEST(unknown_is_null_and_none_is_empty) {
    verdict = lz_verdict_new(arena, "box");
    verdict.denied = (LzTallies){0};
    assert_ok(parse(keep(lz_verdict_format(&verdict))));
    ck_assert_str_eq(compact(),
                     "{'version':1,'id':'box','policy':null,'tier':'process','pooled':false,'started_at':null,"
                     "'reason':null,'exit_code':null,'signal':null,'wall_ms':null,'cpu_ms':null,"
                     "'peak_memory_bytes':null,'truncated':false,'limits_hit':[],'escape_attempts':[],"
                     "'denied':null,'enforced':[],'hint':null}\n");
}

TEST(lost_verdict_keeps_what_was_counted_and_claims_no_more) {
    assert_ok(parse(format_1));
    verdict.denied.count = 0;
    lz_verdict_lose(&verdict, LZ_WARDEN_LOST);
    ck_assert(verdict.reason == LZ_REASON_LOST && verdict.cpu_ms == -1 && !verdict.denied.items);
    ck_assert(verdict.escape_attempts.count == 1 && verdict.limits_hit.count == 2);
}

TEST(only_a_sandbox_has_files_left_out_and_it_keeps_the_empty_list) {
    verdict = lz_verdict_new_for_sandbox(arena, "box");
    verdict.process = "7";
    assert_ok(parse(keep(lz_verdict_format(&verdict))));
    ck_assert_ptr_nonnull(strstr(compact(), "'id':'box','process':'7',"));
    ck_assert_ptr_nonnull(strstr(compact(), "'files_left_out':[],"));
}

TEST(name_that_is_left_out_is_shown_safely) {
    verdict = lz_verdict_new(arena, "box");
    lz_verdict_set_left_out(arena, &verdict, LZ_STRINGS("caf\xe9/\u00e9\x1b[2J\xc2\x9b\xe2\x82"), LZ_STRINGS("a pipe"));
    ck_assert_str_eq(verdict.files_left_out.items->path, "caf\\xe9/\u00e9\\x1b[2J\\xc2\\x9b\\xe2\\x82");
    ck_assert_str_eq(verdict.files_left_out.items->why, "a pipe");
}

TEST(list_of_what_is_left_out_is_bounded_and_counts_the_rest) {
    LzStrings names = {0};
    for (int i = 0; i < 150; i++)
        lz_list_append(arena, names, keep(g_strnfill(4000, 'a')));
    verdict = lz_verdict_new(arena, "box");
    lz_verdict_set_left_out(arena, &verdict, names, names);
    ck_assert_uint_lt(strlen(compact()), 64 << 10);
    ck_assert_ptr_nonnull(strstr(compact(), "aaa...'},{'path':'','why':'and 50 more'}]"));
}

TEST(hint_is_always_utf8) {
    verdict = lz_verdict_new(arena, "box");
    verdict.hint = "open '\xff'";
    ck_assert_ptr_nonnull(strstr(compact(), "open '\ufffd'"));
}

TEST(newer_verdict_is_refused_before_its_fields_are_read) {
    assert_fails(parse("{'id': [], 'version': 2}"), "version: this lazaret reads format 1 and not 2");
}
