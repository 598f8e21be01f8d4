/* The memory and the pids that all sandboxes together may have, and how much of that is booked. */
#include "base/file.h"
#include "base/text.h"
#include "daemon/internal.h"
#include "policy/tiers.h"

static LzShare budget, booked;

static bool read_number(const char *path, int64_t *out, GError **error) {
    g_autofree char *text = lz_file_read(AT_FDCWD, path, NULL, error);
    return text
        && (lz_text_signed(g_strstrip(text), 0, INT64_MAX, out) || lz_fail(error, 0, "'%s' holds no number", path));
}

/* The rest is for the machine itself. */
bool lz_budget_open(const LzDaemonOptions *options, GError **error) {
    int64_t pids = 0, threads = 0;
    if (!read_number("/proc/sys/kernel/pid_max", &pids, error)
        || !read_number("/proc/sys/kernel/threads-max", &threads, error))
        return false;
    budget.memory = options->memory ? options->memory : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 5 * 4;
    budget.pids = options->pids ? options->pids : MIN(pids, threads) / 2;
    return true;
}

LzShare lz_budget_share_of(uint32_t tier, const LzLimits *limits) {
    LzLimits outer = lz_tier_widen(tier, limits);
    return (LzShare){outer.memory, outer.pids};
}

bool lz_budget_has_room(LzShare share) {
    return booked.memory + share.memory <= budget.memory && booked.pids + share.pids <= budget.pids;
}

bool lz_budget_check(LzShare share, GError **error) {
    return (share.memory <= budget.memory && share.pids <= budget.pids)
        || lz_fail(error, -LZ_FAULT_REQUEST,
                   "limits: all sandboxes together may have only %" G_GINT64_FORMAT " MiB and %" G_GINT64_FORMAT
                   " processes here",
                   budget.memory >> 20, budget.pids);
}

void lz_budget_book(LzHandle *sandbox, LzShare share) {
    booked.memory += share.memory - sandbox->booked.memory;
    booked.pids += share.pids - sandbox->booked.pids;
    sandbox->booked = share;
}
