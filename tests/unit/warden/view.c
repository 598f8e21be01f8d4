#include "warden/view.h"
#include "base/text.h"
#include "test.h"

static cpu_set_t cpus_of(const char *ranges) {
    cpu_set_t set;
    ck_assert(lz_text_ranges(ranges, &set));
    return set;
}

static const struct {
    const char *allowed;
    unsigned turn, count;
    const char *expected;
} choices[] = {
    {"0-63", 0, 1, "0\n"},           {"0-63", 65, 1, "1\n"},
    {"0-63", 3, 4, "12-15\n"},       {"0-7", 2, 3, "0,6-7\n"},
    {"2,4,6", 1, 2, "2,6\n"},        {"5", 7, 4, "5\n"},
    {"0-3", 1900032769, 4, "0-3\n"}, {"1022-1023", 0, 2, "1022-1023\n"},
};
TEST_EACH(sandboxes_take_turns_among_the_cpus_that_they_may_use, choices) {
    LzView view = {.turn = choices[_i].turn, .cpu_count = choices[_i].count};
    cpu_set_t allowed = cpus_of(choices[_i].allowed);
    view.cpus = lz_view_choose_cpus(&view, &allowed);
    ck_assert_str_eq(keep(lz_view_format_online(&view)), choices[_i].expected);
}

TEST(cpuinfo_has_the_cpus_shown_and_what_is_about_none) {
    LzView view = {.cpus = cpus_of("1,10")};
    ck_assert_str_eq(keep(lz_view_format_cpuinfo(&view,
                                                 "processor\t: 0\nid: a\n\nprocessor\t: 1\nid: b\n\n"
                                                 "processor\t: 10\nid: c\n\nprocessor\t: 11\n\nModel\t: Pi\n")),
                     "processor\t: 1\nid: b\n\nprocessor\t: 10\nid: c\n\nModel\t: Pi\n");
}

TEST(stat_adds_up_the_cpus_shown) {
    LzView view = {.cpu_count = 2, .cpus = cpus_of("3,5"), .busy_ticks = 7, .idle_ticks = 100};
    const char *text = keep(lz_view_format_stat(&view, 1234));
    ck_assert(g_str_has_prefix(text,
                               "cpu  14 0 0 200 0 0 0 0 0 0\ncpu3 7 0 0 100 0 0 0 0 0 0\n"
                               "cpu5 7 0 0 100 0 0 0 0 0 0\nintr"));
    ck_assert_ptr_nonnull(strstr(text, "\nbtime 1234\n"));
}

TEST(cache_is_available_but_files_in_a_tmpfs_are_not) {
    LzView view = {.memory_limit = 512 << 20, .memory = {.total = 400 << 20, .cached = 300 << 20, .shared = 100 << 20}};
    ck_assert(g_str_has_prefix(keep(lz_view_format_meminfo(&view)),
                               "MemTotal:         524288 kB\n"
                               "MemFree:          114688 kB\n"
                               "MemAvailable:     319488 kB\n"));
}
