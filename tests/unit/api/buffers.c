#include "api/buffers.h"
#include "test.h"

enum { MIB = 1 << 20, TOTAL = 1024 * MIB };

static LzHolding *open_holding(const char *agent) {
    LzHolding *holding = lz_arena_array(arena, LzHolding, 1);
    lz_holding_open(holding, LZ_FOR_OUTPUT, agent);
    return holding;
}

/* Returns how many MiB it holds then. */
static size_t stream(LzHolding *holding) {
    while (lz_holding_may_grow(holding, MIB, MIB))
        lz_holding_set(holding, holding->bytes + MIB);
    return holding->bytes / MIB;
}

TEST(one_agent_leaves_room_for_the_next_and_for_its_own_small_requests) {
    lz_buffers_open(TOTAL);
    ck_assert_uint_eq(stream(open_holding("a")), 256);
    ck_assert_uint_eq(stream(open_holding("a")), 0);
    ck_assert(lz_holding_may_grow(open_holding("a"), 4096, 16 << 20));
    ck_assert_uint_eq(stream(open_holding("b")), 128);
}

TEST(bodies_take_no_room_from_output) {
    LzHolding body = {0};
    lz_buffers_open(TOTAL);
    lz_holding_open(&body, LZ_FOR_BODIES, "a");
    ck_assert(stream(&body) == 256 && stream(open_holding("a")) == 256);
}

TEST(all_agents_together_stay_within_the_bound) {
    lz_buffers_open(TOTAL);
    for (int i = 0; i < 9999; i++) {
        LzHolding *holding = open_holding(format("%d", i % 100));
        if (!stream(holding) && lz_holding_may_grow(holding, 100000, 100000))
            lz_holding_set(holding, 100000);
    }
    ck_assert(lz_buffers_count_held() > TOTAL / 2 - MIB && lz_buffers_count_held() <= TOTAL / 2);
}

static const struct {
    int agents;
    size_t mib;
} crowds[] = {{1, 16}, {10, 16}, {5, 144}, {480, 64}};
TEST_EACH(gatherings_that_grow_side_by_side_all_finish, crowds) {
    enum { COUNT = 480 };
    LzHolding *all[COUNT];
    int littles = 0;
    size_t whole = crowds[_i].mib * MIB;
    lz_buffers_open(TOTAL);
    for (int i = 0; i < COUNT; i++)
        all[i] = open_holding(format("%d", i % crowds[_i].agents));
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int i = 0; i < COUNT; i++) {
            if (!all[i]->account || !lz_holding_may_grow(all[i], MIB, whole - all[i]->bytes))
                continue;
            has_moved = true;
            lz_holding_set(all[i], all[i]->bytes + MIB);
            if (lz_buffers_count_held() > TOTAL / 8 && littles++ < 400)
                lz_holding_set(open_holding(format("%d", i % crowds[_i].agents)), 100000);
            if (all[i]->bytes == whole)
                lz_holding_close(all[i]);
        }
    }
    for (int i = 0; i < COUNT; i++)
        ck_assert_ptr_null(all[i]->account);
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
