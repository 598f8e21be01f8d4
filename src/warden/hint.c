/* The hint: what ended the run, and then all else that may have made it fail. We cannot know which denial a program
 * gave up on, so none hides another. */
#include "policy/limits.h"
#include "warden/private.h"

#include <string.h>

/* Causes are told in full up to the first size, and then only named. The rest of the room is for a count. */
enum { FULL_SIZE = 640, NAMED_SIZE = LZ_HINT_SIZE - 32 };

typedef struct {
    LzArena *arena;
    const LzRun *run;
    LzPairs list; /* A short name, and the sentence. */
} Causes;

static void add(Causes *causes, const char *name, const char *sentence) {
    lz_list_append(causes->arena, causes->list, ((LzPair){name, sentence}));
}

/* An OCI caller may have set a lower limit than the policy's, or changed it since. */
static LzLimits limits_in_force(const LzRun *run) {
    LzLimits limits = run->limits;
    if (run->watch->terms->role == LZ_FOR_SANDBOX)
        limits.workspace = lz_limits_workspace(&limits).bytes;
    if (!run->watch->container
        || run->watch->policy->tier != LZ_TIER_PROCESS) /* The cgroup's include the engine's room. */
        return limits;
    LzUsage usage = lz_cgroup_usage(&run->watch->container->state.cgroup);
    limits.memory = usage.memory_limit > 0 ? usage.memory_limit : limits.memory;
    limits.pids = usage.pids_limit > 0 ? usage.pids_limit : limits.pids;
    return limits;
}

static void add_limit(Causes *causes, const char *key) {
    static const struct {
        const char *key, *before, *after;
    } sentences[] = {
        {"timeout", "the run was stopped at its time limit of ", "; do less in one run"},
        {"idle", "the sandbox was removed after ", " without use; make another"},
        {"lifetime", "the sandbox was removed at the end of its lifetime of ", "; make another"},
        {"memory", "a process was killed for memory: the sandbox allows ", "; work on smaller pieces"},
        {"pids", "fork failed: the sandbox allows ", " processes"},
        {"workspace", "the disk is full: /workspace and /tmp hold ", " together; write fewer or smaller files"},
        {"disk", "the disk is full: the root, with /workspace and /tmp, may grow by ",
         "; remove files, or raise limits.disk"},
        {"upload", "a connection was cut: the sandbox may send ", " in all; send less, or raise egress.upload"},
        {"output", "the output was cut at its limit of ", "; print less, or write to a file"},
    };
    LzLimits limits = limits_in_force(causes->run);
    size_t i = 0;
    while (!g_str_equal(sentences[i].key, key))
        i++;
    bool is_files = g_str_equal(key, "memory") && causes->run->workspace_bytes > limits.memory / 2;
    g_autofree char *value = lz_limits_format(&limits, key);
    add(causes, lz_arena_printf(causes->arena, "the limit '%s'", key),
        lz_arena_printf(causes->arena, "%s%s%s", sentences[i].before, value,
                        is_files ? ", and files in /workspace and /tmp count; write less" : sentences[i].after));
}

/* Each command may have had a limit of its own, so the totals name no figure. */
static void add_other_limit(Causes *causes, const char *key) {
    if (g_str_equal(key, "workspace") && lz_terms_have_disk(causes->run->watch->terms))
        add(causes, "the limit 'workspace'", "/dev/shm is full; put less there, or raise limits.workspace");
    else if (lz_run_has_totals(causes->run) && g_str_equal(key, "timeout"))
        add(causes, "the limit 'timeout'", "a command was stopped at its time limit");
    else if (lz_run_has_totals(causes->run) && g_str_equal(key, "output"))
        add(causes, "the limit 'output'", "a command's output was cut at its limit");
    else
        add_limit(causes, key);
}

static void add_escapes(Causes *causes) {
    const LzVerdict *verdict = &causes->run->verdict;
    if (verdict->reason == LZ_REASON_ESCAPE && verdict->escape_attempts.count == 0)
        add(causes, "an escape attempt", "the sandbox was stopped, since another of its processes tried to escape");
    LZ_EACH (attempt, verdict->escape_attempts) {
        bool stopped = verdict->reason == LZ_REASON_ESCAPE && attempt == verdict->escape_attempts.items;
        if (g_str_equal(attempt->name, LZ_OBSERVED))
            add(causes, attempt->kind,
                lz_arena_printf(causes->arena, "a process changed its %s, which counts as an attempt to escape",
                                attempt->kind));
        else
            add(causes, attempt->name,
                lz_arena_printf(causes->arena, "%s was denied as an attempt to escape%s; do the job without it",
                                attempt->name, stopped ? ", and the run was stopped" : ""));
    }
}

static void add_network(Causes *causes) {
    const LzRun *run = causes->run;
    /* It also goes when a whole cgroup is killed, a moment before the first process is seen to. */
    int64_t proxy_ended = run->started ? run->watch->proxy.ended : 0;
    if (proxy_ended && (run->verdict.exit_code >= 0 || run->stopped - proxy_ended > G_TIME_SPAN_SECOND))
        add(causes, "the proxy's end", "the egress proxy was killed, and from then on no connection could be made");
    /* npm and browsers call home whatever their job is, and do it well without. */
    if (run->tried_closed_network && run->verdict.exit_code != 0)
        add(causes, "the network",
            lz_arena_printf(causes->arena, "the network is closed; to reach a host, add HOST:PORT to egress.allow%s",
                            run->watch->terms->role == LZ_FOR_SANDBOX ? " or pass --allow HOST:PORT" : ""));
}

/* The latest first, as a program mostly stops soon after the one that it cannot do without. */
static void add_denials(Causes *causes) {
    LzPairs hints = causes->run->hints;
    for (size_t i = hints.count; i-- > 0;)
        add(causes, hints.items[i].key, hints.items[i].value);
}

static void add_signal(Causes *causes, bool lost_engine) {
    const LzVerdict *verdict = &causes->run->verdict;
    if (verdict->reason == LZ_REASON_SIGNALED && lost_engine)
        add(causes, "the engine's end", "the engine crashed or was killed, and the command with it");
    else if (verdict->reason == LZ_REASON_SIGNALED)
        add(causes, "a signal",
            lz_arena_printf(causes->arena, "the command was ended by signal %d (%s), not by a limit",
                            (int) verdict->signal, strsignal((int) verdict->signal)));
}

static void join(LzPairs causes, char out[LZ_HINT_SIZE]) {
    g_autoptr(GString) text = g_string_new(causes.items->value);
    size_t told = 1;
    for (; told < causes.count && text->len + strlen(causes.items[told].value) < FULL_SIZE; told++)
        g_string_append_printf(text, ". Also, %s", causes.items[told].value);
    const char *separator = ". Also: ";
    for (; told < causes.count && text->len + strlen(causes.items[told].key) < NAMED_SIZE; told++, separator = ", ")
        g_string_append_printf(text, "%s%s", separator, causes.items[told].key);
    if (told < causes.count)
        g_string_append_printf(text, ", and %zu more", causes.count - told);
    g_strlcpy(out, text->str, LZ_HINT_SIZE);
}

void lz_run_update_hint(LzRun *run, const char *fatal_limit, bool lost_engine) {
    g_autoptr(LzArena) arena = lz_arena_new();
    Causes causes = {arena, run, {0}};
    if (fatal_limit)
        add_limit(&causes, fatal_limit);
    add_signal(&causes, lost_engine);
    add_escapes(&causes);
    LZ_EACH (limit, run->verdict.limits_hit)
        if (g_strcmp0(*limit, fatal_limit) != 0)
            add_other_limit(&causes, *limit);
    add_network(&causes);
    add_denials(&causes);
    if (causes.list.count)
        join(causes.list, run->hint);
    run->verdict.hint = causes.list.count ? run->hint : NULL;
}
