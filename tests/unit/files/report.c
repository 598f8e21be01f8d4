#include "files/report.h"
#include "test.h"

#include <signal.h>

TEST(a_report_is_bounded_and_counts_the_rest) {
    g_autoptr(LzReport) report = lz_report_new(), copy = lz_report_new();
    for (int i = 0; i < 5000; i++)
        lz_report_leave(report, keep(g_strnfill(4000, '\x01')), "why");
    lz_report_leave_for_limit(report, "last", "a limit");
    g_autoptr(GString) text = lz_report_format(report, NULL);
    ck_assert_uint_le(text->len, LZ_MAX_REPORT);
    assert_ok(lz_report_read(copy, (LzBytes){text->str, text->len}, 0, &error));
    LzStrings reasons = lz_report_left_out(copy).left_out_reasons;
    ck_assert_str_eq(reasons.items[reasons.count - 1], format("%zu more are not named", 5001 - (reasons.count - 1)));
    ck_assert_pstr_eq(lz_report_limit(copy), "a limit");
}

TEST(a_name_cannot_forge_a_record) {
    g_autoptr(LzReport) report = lz_report_new(), copy = lz_report_new();
    lz_report_leave(report, "a\xff\nl\t\tforged", "why");
    g_autoptr(GString) text = lz_report_format(report, NULL);
    assert_ok(lz_report_read(copy, (LzBytes){text->str, text->len}, 0, &error));
    ck_assert_str_eq(test_join(lz_report_left_out(copy).left_out_paths), "a\\xff\\nl\\x09\\x09forged");
    ck_assert_ptr_null(lz_report_limit(copy));
}

TEST(a_worker_chooses_only_among_our_codes) {
    g_autoptr(LzReport) report = lz_report_new();
    ck_assert(!lz_report_read(report, (LzBytes){"f\t-401\t\033x\n", 10}, 256, &error) && error->code == 0);
    assert_fails(false, "\\x1bx");
    assert_fails(lz_report_read(report, (LzBytes){0}, SIGKILL, &error),
                 "the file operation was ended (signal: killed)");
}
