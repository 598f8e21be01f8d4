#include "base/text.h"
#include "cgroup/systemd.h"

#include <inttypes.h>
#include <string.h>

#define ANNOTATION "org.systemd.property."

static const struct {
    const char *file, *property;
    bool v2;
} mirrored[] = {
    {"cpu.shares", "CPUShares", false}, {"cpu.weight", "CPUWeight", true},          {"io.weight", "IOWeight", true},
    {"memory.min", "MemoryMin", true},  {"memory.low", "MemoryLow", true},          {"memory.high", "MemoryHigh", true},
    {"memory.max", "MemoryMax", true},  {"memory.swap.max", "MemorySwapMax", true}, {"pids.max", "TasksMax", true},
};

static void add(LzArena *arena, LzStrings *properties, const char *name, uint64_t value) {
    lz_list_append(arena, *properties, lz_arena_printf(arena, "%s=uint64 %" PRIu64, name, value));
}

static bool read_limit(const char *text, uint64_t *out) {
    int64_t size = 0;
    *out = lz_text_size(text, &size) ? (uint64_t) size : UINT64_MAX;
    return *out != UINT64_MAX || g_str_equal(text, "max");
}

/* systemd stores the quota in whole percents. Rounded up, the container's own stays the one that binds. */
static void add_quota(LzArena *arena, LzStrings *properties, const char *value) {
    enum { SECOND = 1000000, PERCENT = SECOND / 100 };
    g_auto(GStrv) words = g_strsplit(value, " ", 2);
    uint64_t quota = 0, period = SECOND / 10;
    if (!words[0] || !read_limit(words[0], &quota) || (words[1] && !lz_text_unsigned(words[1], SECOND, &period))
        || !period)
        return;
    add(arena, properties, "CPUQuotaPerSecUSec",
        quota > UINT64_MAX / SECOND ? UINT64_MAX : (quota * 100 + period - 1) / period * PERCENT);
    add(arena, properties, "CPUQuotaPeriodUSec", period);
}

LzStrings lz_systemd_properties(LzArena *arena, const GArray *settings, bool v2) {
    LzStrings properties = {0};
    for (size_t i = 0; i < settings->len; i++) {
        const LzSetting *setting = &g_array_index(settings, LzSetting, i);
        const char *file = setting->other_file ? setting->other_file : setting->file;
        uint64_t value = 0;
        if (g_str_equal(file, "cpu.max"))
            add_quota(arena, &properties, setting->value);
        if (!read_limit(setting->other_file ? setting->other_value : setting->value, &value))
            continue;
        if (v2 && g_str_equal(file, "cpu.idle") && value == 1) /* The nearest that every systemd takes. */
            add(arena, &properties, "CPUWeight", 1);
        if (g_str_equal(file, "pids.max") && value != UINT64_MAX)
            value += 2; /* For the keeper, and for a process that watches the container. */
        for (size_t row = 0; row < G_N_ELEMENTS(mirrored); row++)
            if (mirrored[row].v2 == v2 && g_str_equal(mirrored[row].file, file))
                add(arena, &properties, mirrored[row].property, value);
    }
    return properties;
}

/* On the bus, what a unit file calls TimeoutStopSec is TimeoutStopUSec. */
static bool add_seconds(LzArena *arena, LzStrings *properties, const char *name, const char *value, GError **error) {
    const char *space = strrchr(value, ' '); /* After a type, as in "uint64 10". */
    int64_t microseconds = 0;
    if (!lz_text_duration(lz_arena_printf(arena, "%ss", space ? space + 1 : value), &microseconds))
        return lz_fail(error, 0, "annotations: '" ANNOTATION "%s' takes a number of seconds, not '%s'", name, value);
    add(arena, properties, lz_arena_printf(arena, "%.*sUSec", (int) (strlen(name) - strlen("Sec")), name),
        (uint64_t) microseconds);
    return true;
}

bool lz_systemd_annotated_properties(LzArena *arena, LzPairs annotations, LzStrings *out, GError **error) {
    LZ_EACH (annotation, annotations) {
        if (!g_str_has_prefix(annotation->key, ANNOTATION))
            continue;
        const char *name = annotation->key + strlen(ANNOTATION);
        if (!*name || name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z)])
            return lz_fail(error, 0, "annotations: '%s' does not end in the name of a property", annotation->key);
        if (!g_str_has_suffix(name, "Sec") || g_str_has_suffix(name, "USec"))
            lz_list_append(arena, *out, lz_arena_printf(arena, "%s=%s", name, annotation->value));
        else if (!add_seconds(arena, out, name, annotation->value, error))
            return false;
    }
    return true;
}
