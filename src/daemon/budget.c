/* The memory, the pids and the disk that all sandboxes together may have, and who has booked how much of that. */
#include "daemon/budget.h"

static LzShare total;
static LzHoldings all;
static GHashTable *tenants; /* By agent. */
static GQueue idle;         /* The bookings that have something booked, but not all. */

static void free_tenant(void *tenant) {
    g_free(((LzTenant *) tenant)->agent);
    g_free(tenant);
}

void lz_budget_open(LzShare given) {
    total = given;
    tenants = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_tenant);
}

void lz_budget_set_disk(int64_t disk) {
    total.disk = disk;
}

LzShare lz_budget_total(void) {
    return total;
}

LzHoldings lz_budget_holdings(void) {
    return all;
}

LzShare lz_budget_reserve(void) {
    LzShare most = {0};
    for (const GList *each = idle.head; each; each = each->next) {
        const LzBooking *booking = each->data;
        most.memory = MAX(most.memory, booking->full.memory - booking->booked.memory);
        most.pids = MAX(most.pids, booking->full.pids - booking->booked.pids);
    }
    return most;
}

bool lz_budget_has_room(LzShare share) {
    return lz_share_is_within(lz_share_add(lz_share_add(all.booked, lz_budget_reserve()), share), total);
}

bool lz_budget_will_have_room(LzShare share) {
    return lz_budget_has_room(lz_share_subtract(share, all.brief));
}

GList *lz_budget_list_tenants(void) {
    return g_hash_table_get_values(tenants);
}

static gboolean is_forgettable(void *agent, void *tenant, void *now) {
    return !((LzTenant *) tenant)->bookings && ((LzTenant *) tenant)->yields_until <= *(int64_t *) now;
}

void lz_budget_forget_tenants(int64_t now) {
    g_hash_table_foreach_remove(tenants, is_forgettable, &now);
}

void lz_booking_open(LzBooking *booking, const char *agent, LzShare full) {
    LzTenant *tenant = g_hash_table_lookup(tenants, agent);
    if (!tenant) {
        tenant = g_new0(LzTenant, 1);
        tenant->agent = g_strdup(agent);
        g_hash_table_insert(tenants, tenant->agent, tenant);
    }
    tenant->bookings++;
    *booking = (LzBooking){tenant, full, .link.data = booking};
}

bool lz_booking_is_awake(const LzBooking *booking) {
    return lz_share_is_within(booking->full, booking->booked);
}

static bool is_idle(const LzBooking *booking) {
    return booking->booked.sandboxes && !lz_booking_is_awake(booking);
}

static void replace(LzHoldings *holdings, const LzBooking *before, const LzBooking *after) {
    holdings->booked = lz_share_add(lz_share_subtract(holdings->booked, before->booked), after->booked);
    holdings->brief = lz_share_add(lz_share_subtract(holdings->brief, before->brief), after->brief);
    holdings->awake += lz_booking_is_awake(after) - lz_booking_is_awake(before);
}

void lz_booking_set(LzBooking *booking, LzShare booked, LzShare brief) {
    LzBooking before = *booking;
    booking->booked = booked;
    booking->brief = brief;
    replace(&all, &before, booking);
    replace(&booking->tenant->holdings, &before, booking);
    if (is_idle(&before))
        g_queue_unlink(&idle, &booking->link);
    if (is_idle(booking))
        g_queue_push_tail_link(&idle, &booking->link);
}

void lz_booking_shrink(LzBooking *booking, LzShare share) {
    lz_booking_set(booking, (LzShare){0}, (LzShare){0});
    booking->full = share;
    lz_booking_set(booking, share, share);
}

void lz_booking_close(LzBooking *booking) {
    if (!booking->tenant)
        return;
    lz_booking_set(booking, (LzShare){0}, (LzShare){0});
    g_steal_pointer(&booking->tenant)->bookings--;
}

int64_t lz_budget_count_most_awake(void) {
    GHashTableIter each;
    int64_t most = 0;
    g_hash_table_iter_init(&each, tenants);
    for (void *tenant = NULL; g_hash_table_iter_next(&each, NULL, &tenant);)
        most = MAX(most, ((LzTenant *) tenant)->holdings.awake);
    return most;
}

int64_t lz_booking_weight(const LzBooking *booking, int64_t most_awake) {
    return CLAMP(most_awake / MAX(booking->tenant->holdings.awake, 1), 1, LZ_MAX_WEIGHT);
}
