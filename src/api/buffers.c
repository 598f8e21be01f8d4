#include "api/buffers.h"

/* A request that holds less is no part of the problem, and goes on while its agent's large ones wait. */
enum { LITTLE = 192 << 10 };

struct LzAccount {
    char *agent;
    unsigned holdings;
    size_t bytes;
    const LzHolding *leader; /* The one that may go beyond the share. */
    GQueue line;
    uint64_t last_turn;
};

static GHashTable *accounts; /* By agent. */
static size_t total, held;
static uint64_t turn = 1;

void lz_buffers_open(size_t given) {
    total = given;
    accounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

size_t lz_buffers_count_held(void) {
    return held;
}

void lz_holding_set(LzHolding *holding, size_t bytes) {
    if (!holding->account)
        return;
    held = held - holding->bytes + bytes;
    holding->account->bytes = holding->account->bytes - holding->bytes + bytes;
    holding->bytes = bytes;
}

void lz_holding_leave_line(LzHolding *holding) {
    if (holding->place.data)
        g_queue_unlink(&holding->account->line, &holding->place);
    holding->place.data = NULL;
}

void lz_holding_close(LzHolding *holding) {
    lz_holding_set(holding, 0);
    lz_holding_leave_line(holding);
    LzAccount *account = g_steal_pointer(&holding->account);
    if (account && account->leader == holding)
        account->leader = NULL;
    if (account && --account->holdings == 0)
        g_hash_table_remove(accounts, account->agent);
}

void lz_holding_open(LzHolding *holding, const char *agent) {
    size_t bytes = holding->bytes;
    LzAccount *account = g_hash_table_lookup(accounts, agent);
    if (!account) {
        account = g_new0(LzAccount, 1);
        account->agent = g_strdup(agent);
        g_hash_table_insert(accounts, account->agent, account);
    }
    account->holdings++;
    lz_holding_close(holding);
    holding->account = account;
    lz_holding_set(holding, bytes);
}

void lz_holding_hand_over(LzHolding *from, LzHolding *to) {
    if (!from->account)
        return;
    lz_holding_open(to, from->account->agent);
    lz_holding_set(to, from->bytes);
    if (from->account->leader == from)
        from->account->leader = to;
    lz_holding_close(from);
}

/* Even a leader leaves a sixteenth, for the agents that come later. */
bool lz_holding_may_grow(LzHolding *holding, size_t size, LzGrowth growth) {
    LzAccount *account = holding->account;
    size_t left = total - MIN(held, total);
    bool is_little = holding->bytes + size <= LITTLE && account->bytes <= total / 2;
    if ((is_little && size <= left) || 2 * (account->bytes + size) <= left)
        return true;
    if (growth == LZ_GATHERING && !account->leader)
        account->leader = holding;
    return account->leader == holding && size + total / 16 <= left;
}

bool lz_holding_take_turn(LzHolding *holding) {
    LzAccount *account = holding->account;
    if (account->last_turn != turn && (!account->line.head || account->line.head == &holding->place)) {
        account->last_turn = turn;
        lz_holding_leave_line(holding);
        return true;
    }
    if (!holding->place.data) {
        holding->place = (GList){.data = holding};
        g_queue_push_tail_link(&account->line, &holding->place);
    }
    return false;
}

void lz_buffers_end_turn(void) {
    turn++;
}
