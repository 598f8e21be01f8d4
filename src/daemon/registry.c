/* The sandboxes that are in no pool, by id. Each keeps its share of the budget until it is gone. */
#include "base/fd.h"
#include "base/log.h"
#include "daemon/internal.h"
#include "events/live.h"
#include "supervisor/launcher.h"

#include <sys/socket.h>

/* Where a lasting sandbox of release 0.1 listens. */
#define OLD_SOCKET "owner.sock"

static GHashTable *sandboxes(void) {
    static GHashTable *table;
    if (!table)
        table = g_hash_table_new(g_str_hash, g_str_equal);
    return table;
}

static void release(LzHandle *sandbox, void *unused) {
    if (sandbox->state != LZ_HANDLE_GONE)
        return;
    g_hash_table_remove(sandboxes(), sandbox->id);
    lz_budget_book(sandbox, (LzShare){0});
    lz_admission_tick();
    lz_pools_refill_soon();
}

void lz_registry_add(LzHandle *sandbox) {
    g_hash_table_insert(sandboxes(), (char *) sandbox->id, sandbox);
    lz_handle_watch(sandbox, release, NULL);
}

LzHandle *lz_registry_find(const char *id) {
    return g_hash_table_lookup(sandboxes(), id);
}

GList *lz_registry_list(void) {
    return g_hash_table_get_values(sandboxes());
}

unsigned lz_registry_count(bool (*matches)(const LzHandle *sandbox)) {
    GHashTableIter each;
    unsigned count = 0;
    g_hash_table_iter_init(&each, sandboxes());
    for (void *sandbox = NULL; g_hash_table_iter_next(&each, NULL, &sandbox);)
        count += matches(sandbox);
    return count;
}

static bool is_starting(const LzHandle *sandbox) {
    return sandbox->state == LZ_HANDLE_STARTING;
}

unsigned lz_registry_count_starting(void) {
    return lz_registry_count(is_starting);
}

static void leave_untouched(const char *id, const char *why) {
    lz_log_warning("lasting sandbox '%s' is left untouched, and cannot be reached through this manager: %s", id, why);
}

static void on_adopted(LzHandle *sandbox, void *unused) {
    if (sandbox->state == LZ_HANDLE_READY)
        lz_budget_book(sandbox, lz_budget_share_of(sandbox->status.tier, &sandbox->status.limits));
    else if (sandbox->failure)
        leave_untouched(sandbox->id, sandbox->failure);
    lz_handle_unwatch(sandbox, on_adopted, NULL);
}

static void adopt(const char *root, const char *id) {
    g_autofree char *path = g_build_filename(root, id, LZ_SUPERVISOR_SOCKET, NULL);
    g_autofree char *old_path = g_build_filename(root, id, OLD_SOCKET, NULL);
    int fd = -1;
    if (lz_fd_connect(path, SOCK_STREAM | SOCK_NONBLOCK, &fd, NULL)) {
        LzHandle *sandbox = lz_handle_new(fd, id, NULL);
        lz_registry_add(sandbox);
        lz_handle_watch(sandbox, on_adopted, NULL);
    } else if (access(old_path, F_OK) == 0) {
        leave_untouched(id, "lazaret 0.1 has made it");
    }
}

/* Only those of our data directory. Others in the root belong to another manager, whether or not that is running. */
void lz_registry_adopt_all(const char *root, const char *data) {
    g_auto(GStrv) ids = lz_live_list(data);
    for (char **id = ids; *id; id++)
        adopt(root, *id);
}
