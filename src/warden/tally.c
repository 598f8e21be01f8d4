/* Counts what happens. The verdict has every count in full. The journal, which all sandboxes share, hears of each at
 * once, and then whenever it has grown tenfold or come to rest, but only so many times. Beyond that it is brought up to
 * date twice a minute. */
#include "events/store.h"
#include "warden/private.h"

#include <sys/vfs.h>

enum { EVENTS_PER_CLASS = 64 };

static const char *const event_names[] = {[LZ_CALL_DENIED] = "denied", [LZ_CALL_ESCAPE] = "escape"};

void lz_watch_reset(LzWatch *watch) {
    g_clear_pointer(&watch->arena, lz_arena_free);
    watch->arena = lz_arena_new();
    watch->verdict = watch->warden->verdict;
    watch->verdict.agent = *watch->agent ? watch->agent : watch->verdict.agent;
    watch->told = (LzTallies){0};
    watch->hints = (LzPairs){0};
    watch->started = watch->last_oom = watch->workspace_bytes = watch->targets = 0;
    watch->events_left[LZ_CALL_DENIED] = watch->events_left[LZ_CALL_ESCAPE] = EVENTS_PER_CLASS;
    watch->unsaved = watch->closed_network.was_tried = false;
    watch->offences = (LzOffences){0};
}

static LzTallies *tallies_of(LzWatch *watch, LzCallClass class) {
    return class == LZ_CALL_ESCAPE ? &watch->verdict.escape_attempts : &watch->verdict.denied;
}

/* The table of calls bounds how many there can be. */
static LzTally *find(LzWatch *watch, LzTallies *tallies, const char *kind, const char *name) {
    LZ_EACH (tally, *tallies)
        if (g_str_equal(tally->name, name) && g_str_equal(tally->kind, kind))
            return tally;
    lz_list_append(watch->arena, *tallies, ((LzTally){kind, name, 0}));
    return &tallies->items[tallies->count - 1];
}

/* The journal has these once, from the pause container. */
static bool is_hearsay(const LzWatch *watch, const char *kind) {
    return watch->follows && g_strv_contains((const char *[]){"egress", "metadata", "upload", NULL}, kind);
}

/* The others are kept for what is new. */
bool lz_watch_has_spare_events(const LzWatch *watch, LzCallClass class) {
    return watch->events_left[class] > EVENTS_PER_CLASS / 2;
}

static void tell(LzWatch *watch, LzCallClass class, const LzTally *tally, uint64_t growth) {
    LzTally *told = find(watch, &watch->told, tally->kind, tally->name);
    if (is_hearsay(watch, tally->kind) || tally->count == told->count || tally->count < told->count * growth)
        return;
    watch->events_left[class] -= watch->events_left[class] > 0;
    LzTally news = {tally->kind, tally->name, tally->count - told->count};
    const char *hint = class == LZ_CALL_DENIED ? lz_watch_explain(watch, tally->name) : NULL;
    if (lz_journal_count(watch->data_fd, &watch->verdict, event_names[class], &news, hint, NULL))
        told->count = tally->count;
}

void lz_watch_count(LzWatch *watch, LzCallClass class, const char *kind, const char *name) {
    LzTally *tally = find(watch, tallies_of(watch, class), kind, name);
    tally->count++;
    watch->unsaved = true;
    if (watch->events_left[class] > 0)
        tell(watch, class, tally, 10);
    if (!is_hearsay(watch, kind))
        lz_watch_offend(watch, event_names[class]);
}

/* The hints are kept in the order of their last use. */
static void note_hint(LzWatch *watch, const char *name, const char *advice) {
    LzPairs *hints = &watch->hints;
    if (!lz_watch_explain(watch, name))
        lz_list_append(watch->arena, *hints,
                       ((LzPair){name, lz_arena_printf(watch->arena, "%s was denied: %s", name, advice)}));
    for (size_t i = 0; i + 1 < hints->count; i++)
        if (g_str_equal(hints->items[i].key, name)) {
            LzPair hint = hints->items[i];
            hints->items[i] = hints->items[i + 1];
            hints->items[i + 1] = hint;
        }
}

void lz_watch_deny(LzWatch *watch, const char *kind, const char *name, const char *advice) {
    note_hint(watch, name, advice ? advice : "the policy does not allow it");
    lz_watch_count(watch, LZ_CALL_DENIED, kind, name);
}

const char *lz_watch_explain(const LzWatch *watch, const char *name) {
    return lz_pairs_get(watch->hints, name);
}

void lz_watch_tell_rest(LzWatch *watch, bool is_due) {
    for (LzCallClass class = LZ_CALL_DENIED; class <= LZ_CALL_ESCAPE; class ++)
        LZ_EACH (tally, *tallies_of(watch, class))
            if (is_due || lz_watch_has_spare_events(watch, class))
                tell(watch, class, tally, 1);
    if (is_due)
        lz_watch_tell_offence(watch);
}

void lz_watch_hit(LzWatch *watch, const char *limit) {
    if (lz_strings_have(watch->verdict.limits_hit, limit))
        return;
    lz_list_append(watch->arena, watch->verdict.limits_hit, limit);
    watch->unsaved = true;
    if (is_hearsay(watch, limit))
        return;
    lz_journal_count(watch->data_fd, &watch->verdict, "limit", &(LzTally){limit, NULL, 1}, NULL, NULL);
    lz_watch_offend_by_limit(watch, limit);
}

static void look_at_workspace(LzWatch *watch) {
    struct statfs fs;
    if (watch->workspace_fd < 0 || fstatfs(watch->workspace_fd, &fs) < 0)
        return;
    watch->workspace_bytes = MAX(watch->workspace_bytes, (int64_t) (fs.f_blocks - fs.f_bfree) * fs.f_bsize);
    if (fs.f_bfree == 0 || fs.f_ffree == 0)
        lz_watch_hit(watch, "workspace");
}

void lz_watch_look(LzWatch *watch) {
    const LzCgroup *cgroup = &watch->container->state.cgroup;
    LzUsage usage = lz_cgroup_usage(cgroup);
    LzVerdict *verdict = &watch->verdict;
    uint64_t oom_kills = lz_cgroup_oom_kills(cgroup);
    lz_watch_tell_start(watch);
    if (oom_kills > watch->oom_kills) {
        watch->oom_kills = oom_kills;
        watch->last_oom = g_get_monotonic_time();
        lz_watch_hit(watch, "memory");
    }
    if (usage.refused_forks > MAX(watch->before.refused_forks, 0))
        lz_watch_hit(watch, "pids");
    look_at_workspace(watch);
    if (watch->ended && watch->started) {
        verdict->wall_ms = (watch->ended - watch->started) / 1000;
        verdict->cpu_ms = usage.cpu_us < 0 ? -1 : (usage.cpu_us - watch->before.cpu_us) / 1000;
        verdict->peak_memory_bytes = usage.peak_memory;
    }
}
