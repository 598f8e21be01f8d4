#include "api/buffers.h"
#include "test.h"

enum { MIB = 1 << 20, TOTAL = 512 * MIB };

static LzHolding *open_holding(const char *agent) {
    LzHolding *holding = lz_arena_array(arena, LzHolding, 1);
    lz_holding_open(holding, agent);
    return holding;
}

/* By up to so many MiB. Returns how many it holds then. */
static size_t grow(LzHolding *holding, size_t most, LzGrowth growth) {
    for (; most && lz_holding_may_grow(holding, MIB, growth); most--)
        lz_holding_set(holding, holding->bytes + MIB);
    return holding->bytes / MIB;
}

TEST(one_agent_leaves_room_for_the_next) {
    lz_buffers_open(TOTAL);
    ck_assert_uint_eq(grow(open_holding("a"), 999, LZ_PASSING), 171);
    ck_assert_uint_eq(grow(open_holding("a"), 999, LZ_PASSING), 0);
    ck_assert(lz_holding_may_grow(open_holding("a"), 4096, LZ_PASSING));
    ck_assert_uint_eq(grow(open_holding("b"), 999, LZ_PASSING), 114);
}

TEST(all_agents_together_stay_within_the_bound) {
    lz_buffers_open(TOTAL);
    for (int i = 0; i < 9999; i++) {
        LzHolding *holding = open_holding(format("%d", i % 100));
        grow(holding, 144, LZ_GATHERING);
        if (lz_holding_may_grow(holding, 100000, LZ_PASSING))
            lz_holding_set(holding, holding->bytes + 100000);
    }
    ck_assert(lz_buffers_count_held() > TOTAL - MIB && lz_buffers_count_held() <= TOTAL);
}

TEST(one_gathering_of_an_agent_at_a_time_can_always_finish) {
    lz_buffers_open(TOTAL);
    grow(open_holding("a"), 999, LZ_PASSING);
    LzHolding *first = open_holding("a"), *second = open_holding("a"), answer = {0};
    ck_assert_uint_eq(grow(first, 144, LZ_GATHERING), 144);
    lz_holding_hand_over(first, &answer);
    ck_assert_uint_eq(grow(second, 144, LZ_GATHERING), 0);
    lz_holding_close(&answer);
    ck_assert_uint_eq(grow(second, 144, LZ_GATHERING), 144);
}

TEST(an_agents_streams_take_turns_and_do_not_use_anothers) {
    lz_buffers_open(TOTAL);
    LzHolding *all[] = {open_holding("a"), open_holding("a"), open_holding("a"), open_holding("b")};
    g_autoptr(GString) order = g_string_new(NULL);
    for (int turn = 0; turn < 4; turn++, lz_buffers_end_turn())
        for (int i = 0; i < 4; i++)
            if (lz_holding_take_turn(all[i]))
                g_string_append_printf(order, "%d", i);
    ck_assert_str_eq(order->str, "03132303");
}
