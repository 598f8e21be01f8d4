#include "cgroup/devices.h"
#include "cgroup/files.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_RULES = 4096 };

static const LzDeviceRule default_rules[] = {
    {true, 'a', LZ_ANY, LZ_ANY, LZ_DEVICE_MKNOD}, /* A node is harmless until it is opened. */
    {true, 'c', 1, 3, LZ_DEVICE_ALL},             /* null */
    {true, 'c', 1, 5, LZ_DEVICE_ALL},             /* zero */
    {true, 'c', 1, 7, LZ_DEVICE_ALL},             /* full */
    {true, 'c', 1, 8, LZ_DEVICE_ALL},             /* random */
    {true, 'c', 1, 9, LZ_DEVICE_ALL},             /* urandom */
    {true, 'c', 5, 0, LZ_DEVICE_ALL},             /* tty */
    {true, 'c', 5, 2, LZ_DEVICE_ALL},             /* ptmx */
    {true, 'c', 136, LZ_ANY, LZ_DEVICE_ALL},      /* pts */
    {true, 'c', 10, 200, LZ_DEVICE_ALL},          /* tun */
};

static bool covers(const LzDeviceRule *wide, const LzDeviceRule *narrow) {
    return (wide->major == LZ_ANY || wide->major == narrow->major)
        && (wide->minor == LZ_ANY || wide->minor == narrow->minor);
}

static bool overlaps(const LzDeviceRule *a, const LzDeviceRule *b) {
    return a->type == b->type && a->access & b->access
        && (a->major == LZ_ANY || b->major == LZ_ANY || a->major == b->major)
        && (a->minor == LZ_ANY || b->minor == LZ_ANY || a->minor == b->minor);
}

static char *format_rule(LzArena *arena, const LzDeviceRule *rule) {
    return lz_arena_printf(arena, "%c %s:%s %s%s%s", (char) rule->type,
                           rule->major == LZ_ANY ? "*" : lz_arena_printf(arena, "%" PRId64, rule->major),
                           rule->minor == LZ_ANY ? "*" : lz_arena_printf(arena, "%" PRId64, rule->minor),
                           rule->access & LZ_DEVICE_READ ? "r" : "", rule->access & LZ_DEVICE_WRITE ? "w" : "",
                           rule->access & LZ_DEVICE_MKNOD ? "m" : "");
}

static bool reduce_one(LzArena *arena, const LzDeviceRule *rule, bool allow, LzDeviceRules *exceptions,
                       GError **error) {
    if (rule->allow != allow) {
        exceptions->items[exceptions->count++] = *rule;
        return true;
    }
    LZ_EACH (exception, *exceptions) {
        if (!overlaps(rule, exception))
            continue;
        if (!covers(rule, exception)) /* The kernel would accept this, and do nothing. */
            return lz_fail(error, 0, "cgroup v1 cannot %s '%s' inside the wider rule '%s'", allow ? "allow" : "deny",
                           format_rule(arena, rule), format_rule(arena, exception));
        exception->access &= ~rule->access;
    }
    return true;
}

bool lz_devices_reduce(LzArena *arena, LzDeviceRules rules, bool *out_allow, LzDeviceRules *out_exceptions,
                       GError **error) {
    *out_allow = false;
    *out_exceptions = (LzDeviceRules){lz_arena_array(arena, LzDeviceRule, 2 * rules.count + 1), 0};
    LZ_EACH (rule, rules) {
        if (rule->type == 'a' && rule->major == LZ_ANY && rule->minor == LZ_ANY && rule->access == LZ_DEVICE_ALL) {
            *out_allow = rule->allow;
            out_exceptions->count = 0;
            continue;
        }
        for (const char *type = "cb"; *type; type++) {
            LzDeviceRule typed = *rule;
            typed.type = (uint32_t) *type;
            if ((rule->type == 'a' || rule->type == typed.type)
                && !reduce_one(arena, &typed, *out_allow, out_exceptions, error))
                return false;
        }
    }
    return true;
}

static bool write_rules(LzArena *arena, const LzCgroupDir *dir, LzDeviceRules rules, GError **error) {
    bool allow = false;
    LzDeviceRules exceptions = {0};
    if (!lz_devices_reduce(arena, rules, &allow, &exceptions, error)
        || (!allow && !lz_cgroup_write(dir, "devices.deny", "a", error)))
        return false;
    const char *path = lz_arena_printf(arena, "%s/devices.%s", dir->path, allow ? "deny" : "allow");
    lz_autofd int fd = open(path, O_WRONLY | O_CLOEXEC);
    LZ_EACH (exception, exceptions) {
        const char *line = format_rule(arena, exception);
        /* To allow what the parent cgroup denies gives EPERM, and stays denied. */
        if (exception->access && (fd < 0 || (write(fd, line, strlen(line)) < 0 && (allow || errno != EPERM))))
            return lz_fail(error, errno, "write '%s' to '%s'", line, path);
    }
    return true;
}

/* "Deny all" opens every config and spares the defaults, but a rule that names one of them means it. */
static bool denies_by_name(const LzDeviceRule *rule) {
    return !rule->allow && rule->major != LZ_ANY;
}

static LzDeviceRule unless_denied(LzDeviceRule given, LzDeviceRules rules) {
    LZ_EACH (rule, rules)
        if (denies_by_name(rule) && rule->type != 'b' && covers(rule, &given))
            given.access &= ~rule->access;
    return given;
}

/* Only the host's root may filter devices. Anyone else can make no node, and open none that they could not before. */
static bool check_rootless(LzDeviceRules rules, GError **error) {
    LZ_EACH (rule, rules)
        if (denies_by_name(rule))
            return lz_fail(error, 0, "cannot be enforced: only root can deny device %" PRId64, rule->major);
    return true;
}

bool lz_cgroup_limit_devices(const LzCgroup *cgroup, LzDeviceRules rules, bool rootless, GError **error) {
    if (rootless)
        return check_rootless(rules, error);
    if (rules.count > MAX_RULES)
        return lz_fail(error, 0, "more than the limit of %d rules", MAX_RULES);
    g_autoptr(LzArena) arena = lz_arena_new();
    LzDeviceRules all = {lz_arena_array(arena, LzDeviceRule, rules.count + G_N_ELEMENTS(default_rules) + 1), 0};
    LZ_EACH (rule, rules)
        all.items[all.count++] = *rule;
    for (size_t i = 0; i < G_N_ELEMENTS(default_rules); i++)
        all.items[all.count++] = unless_denied(default_rules[i], rules);

    const LzCgroupDir *v1 = cgroup->v2 ? NULL : lz_cgroup_find(cgroup, "devices");
    const LzCgroupDir *v2 = lz_cgroup_find(cgroup, "");
    if (!v1 && !v2)
        return lz_fail(error, 0, "cannot be enforced: the devices controller is not mounted");
    return v1 ? write_rules(arena, v1, all, error) : lz_devices_attach_filter(v2->path, all, error);
}
