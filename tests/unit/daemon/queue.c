/* Admission: the budget, and the order of the queue. Memory is in plain numbers here, and time in seconds. */
#include "daemon/budget.h"
#include "test.h"

typedef struct {
    const char *name, *refusal;
    LzBooking booking;
    LzWaiter waiter;
} Sandbox;

static GString *served; /* Their names, in order. */
static int64_t now;
static LzShare quota;

static void open_queue(int64_t memory, unsigned size) {
    served = g_string_new(NULL);
    now = G_TIME_SPAN_SECOND;
    quota = LZ_NO_QUOTA;
    lz_budget_open((LzShare){memory, 1000000, INT64_MAX, 0});
    lz_queue_open(size);
}

static void on_turn(LzWaiter *waiter, const char *refusal) {
    Sandbox *sandbox = waiter->data;
    sandbox->refusal = refusal;
    if (!refusal)
        g_string_append_printf(served, "%s%s", served->len ? " " : "", sandbox->name);
}

static void wake(Sandbox *sandbox) {
    sandbox->waiter = (LzWaiter){&sandbox->booking, quota, on_turn, .data = sandbox};
    lz_queue_join(&sandbox->waiter, ++now);
}

/* Its agent is the first letter of its name. */
static Sandbox *ask(const char *name, int64_t memory) {
    Sandbox *sandbox = lz_arena_array(arena, Sandbox, 1);
    sandbox->name = name;
    lz_booking_open(&sandbox->booking, format("%c", *name), (LzShare){memory, 1, 1, 0});
    wake(sandbox);
    return sandbox;
}

static void end(Sandbox *sandbox) {
    lz_booking_close(&sandbox->booking);
    lz_queue_serve(++now);
}

/* For a lasting one, which then holds so much for good. */
static Sandbox *settle(Sandbox *sandbox, int64_t memory) {
    lz_booking_set(&sandbox->booking, (LzShare){memory, 1, 1, 0}, (LzShare){0});
    lz_queue_serve(++now);
    return sandbox;
}

static void pass_time(int seconds) {
    now += seconds * G_TIME_SPAN_SECOND;
    lz_queue_expire(now);
}

#define assert_served(names) ck_assert_str_eq(served->str, names)

TEST(agents_take_turns) {
    open_queue(100, 99);
    Sandbox *all[] = {ask("x1", 100), ask("a1", 100), ask("a2", 100), ask("a3", 100), ask("b1", 100), ask("b2", 100)};
    for (const char *order = "01425"; *order; order++)
        end(all[*order - '0']);
    assert_served("x1 a1 b1 a2 b2 a3");
}

TEST(an_agent_that_holds_the_machine_is_served_last) {
    open_queue(1040, 99);
    Sandbox *first = ask("a1", 512);
    ask("a2", 512);
    ask("a3", 512);
    end(ask("b1", 16));
    ask("c1", 512);
    end(first);
    assert_served("a1 a2 b1 c1");
}

TEST(small_requests_do_not_starve_a_large_one) {
    open_queue(256, 99);
    Sandbox *first = ask("a1", 64);
    ask("l1", 256);
    ask("a2", 64);
    ask("b1", 4);
    ask("l2", 4);
    end(first);
    assert_served("a1 l1");
}

TEST(only_so_many_crumbs_pass_a_large_request) {
    open_queue(1000, 99);
    ask("a1", 700);
    ask("l1", 400);
    end(ask("b1", 30));
    ask("c1", 30);
    assert_served("a1 b1");
}

TEST(a_request_without_a_prospect_holds_nobody_back) {
    open_queue(100, 99);
    settle(ask("a1", 60), 60);
    const Sandbox *large = ask("l1", 50);
    ask("b1", 20);
    ask("l2", 20);
    assert_served("a1 b1 l2");
    pass_time(30);
    ck_assert_pstr_eq(large->refusal, "the machine has had no room for another sandbox for 30 s");
}

TEST(an_agent_that_has_held_the_others_back_in_vain_lets_them_pass_for_a_while) {
    open_queue(100, 99);
    Sandbox *first = ask("a1", 10);
    ask("l1", 100);
    pass_time(30);
    ask("l2", 100);
    end(ask("b1", 50));
    pass_time(40);
    ask("b2", 50);
    end(first);
    assert_served("a1 b1 l2");
}

TEST(a_burst_waits_for_as_long_as_its_agent_is_served) {
    open_queue(1, 99);
    Sandbox *all[5];
    for (int i = 0; i < 5; i++)
        all[i] = ask(format("a%d", i), 1);
    for (int i = 0; i < 3; i++) {
        pass_time(20);
        end(all[i]);
    }
    assert_served("a0 a1 a2 a3");
    ck_assert_ptr_null(all[4]->refusal);
    pass_time(30);
    ck_assert_ptr_nonnull(all[4]->refusal);
}

TEST(a_full_queue_costs_the_longest_line_its_last) {
    open_queue(1, 2);
    ask("a1", 1);
    const Sandbox *kept = ask("a2", 1), *last = ask("a3", 1), *other = ask("b1", 1), *late = ask("b2", 1);
    ck_assert(!kept->refusal && last->refusal && !other->refusal && late->refusal);
    ck_assert_uint_eq(lz_queue_length(), 2);
}

TEST(room_is_kept_for_the_largest_idle_sandbox_to_wake) {
    open_queue(100, 99);
    Sandbox *large = settle(ask("a1", 60), 2);
    settle(ask("a2", 30), 2);
    ask("b1", 38);
    ask("c1", 1);
    wake(large);
    assert_served("a1 a2 b1 a1");
    ck_assert_int_eq(lz_budget_holdings().booked.memory, 100);
}

TEST(a_sandbox_wakes_ahead_of_new_ones) {
    open_queue(104, 99);
    Sandbox *one = settle(ask("a1", 50), 2), *other = settle(ask("a2", 50), 2), *run = ask("b1", 50);
    wake(one);
    ask("c1", 50);
    ask("a3", 50);
    wake(other);
    end(run);
    assert_served("a1 a2 b1 a1 a2");
}

TEST(two_thousand_idle_default_sandboxes_fit_a_machine_of_24_gb) {
    open_queue(24000 * 4 / 5, 0);
    for (int i = 0; i < 2000; i++)
        ck_assert_ptr_null(settle(ask("a", 512), 3)->refusal);
    ck_assert_int_eq(lz_budget_holdings().booked.sandboxes, 2000);
}

TEST(a_quota_holds_back_only_its_agent) {
    open_queue(100, 99);
    quota.memory = 30;
    Sandbox *first = ask("a1", 20);
    ask("a2", 20);
    ask("b1", 20);
    pass_time(2);
    end(first);
    assert_served("a1 b1 a2");
}

TEST(a_quota_that_lasting_sandboxes_use_up_refuses_soon) {
    open_queue(100, 99);
    quota.sandboxes = 1;
    Sandbox *first = settle(ask("a1", 20), 2);
    const Sandbox *second = ask("a2", 20);
    pass_time(1);
    ck_assert(strstr(second->refusal, "quota"));
    wake(first);
    assert_served("a1 a1");
}

TEST(the_budget_is_never_overcommitted_and_all_comes_back) {
    enum { COUNT = 40, TOTAL = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Sandbox *all[COUNT] = {0};
    open_queue(TOTAL, 10);
    for (int step = 0; step < 20000; step++) {
        Sandbox **one = &all[g_rand_int_range(random, 0, COUNT)];
        if (!*one) {
            *one = ask(format("%c", g_rand_int_range(random, 'a', 'e')), g_rand_int_range(random, 4, 120));
        } else if (g_rand_boolean(random) || (*one)->refusal || (*one)->waiter.link.data) {
            lz_queue_leave(&(*one)->waiter);
            end(g_steal_pointer(one));
        } else if (lz_booking_is_awake(&(*one)->booking)) {
            settle(*one, 2);
        } else {
            wake(*one);
        }
        if (lz_budget_holdings().booked.memory > TOTAL || lz_queue_length() > 10)
            ck_abort_msg("too much at step %d", step);
    }
    lz_queue_refuse_all("closed");
    for (int i = 0; i < COUNT; i++)
        if (all[i])
            end(all[i]);
    LzHoldings left = lz_budget_holdings();
    ck_assert(!left.booked.memory && !left.brief.memory && !left.awake && !lz_budget_reserve().memory);
    lz_budget_forget_tenants(now);
    ck_assert_ptr_null(lz_budget_list_tenants());
}

TEST(an_agent_with_few_sandboxes_weighs_as_much_as_one_with_many) {
    open_queue(100, 0);
    const Sandbox *many = ask("a", 1), *few = ask("b", 1);
    ask("b", 1);
    for (int i = 1; i < 12; i++)
        ask("a", 1);
    ck_assert_int_eq(lz_booking_weight(&many->booking, lz_budget_count_most_awake()), 1);
    ck_assert_int_eq(lz_booking_weight(&few->booking, lz_budget_count_most_awake()), 6);
}
