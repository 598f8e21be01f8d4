#include "policy/calls.h"
#include "base/text.h"

#include <seccomp.h>
#include <string.h>

static const LzName profile_names[] = {
    {"default", LZ_CALLS_DEFAULT}, {"strict", LZ_CALLS_STRICT}, {"browser", LZ_CALLS_BROWSER}, {0}};

/* Every ABI that this machine may run. A call through any other kills the process. */
#if defined(__x86_64__)
static uint32_t abis[] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_X32};
#elif defined(__aarch64__)
static uint32_t abis[] = {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM};
#elif defined(__s390__)
#error "clone() takes its flags second here, and calls_denied.c looks at the first argument"
#else
static uint32_t abis[] = {SCMP_ARCH_NATIVE};
#endif

enum { MAX_CASES = 64 };

uint32_t lz_calls_profile(const LzPolicy *policy) {
    const LzName *shipped = lz_name_find(profile_names, policy->syscalls);
    return policy->tier == LZ_TIER_GVISOR ? LZ_CALLS_GVISOR : shipped ? shipped->value : LZ_CALLS_INSTALLED;
}

/* For the numbers of a set from first on, of which there are size, a power of two. Those that differ only in their
 * lowest bits share a comparison, since each makes the filter slower to load. */
static size_t list_blocks(const LzArgTest *test, uint32_t first, uint32_t size, LzCondition *out) {
    uint64_t block = UINT64_MAX >> (MAX_CASES - size) << first;
    if (!(test->value & block))
        return 0;
    if ((test->value & block) == block) {
        *out = (LzCondition){test->index, SCMP_CMP_MASKED_EQ, test->mask & ~(size - 1), first};
        return 1;
    }
    size_t count = list_blocks(test, first, size / 2, out);
    return count + list_blocks(test, first + size / 2, size / 2, out + count);
}

/* The comparisons of which one must hold. value is the mask, as libseccomp has it. */
static size_t list_cases(const LzArgTest *test, LzCondition out[MAX_CASES]) {
    size_t count = 0;
    if (test->how == LZ_ARG_ANY || test->how == LZ_ARG_IS) {
        out[0] = (LzCondition){test->index, SCMP_CMP_MASKED_EQ, test->mask, test->value};
        return 1;
    }
    if (test->how == LZ_ARG_IS_POINTER || test->how == LZ_ARG_IS_NULL) {
        out[0] = (LzCondition){test->index, test->how == LZ_ARG_IS_NULL ? SCMP_CMP_EQ : SCMP_CMP_NE, 0, 0};
        return 1;
    }
    if (test->how == LZ_ARG_IS_AMONG)
        return list_blocks(test, 0, MAX_CASES, out);
    for (uint64_t bit = 1; bit; bit <<= 1)
        if (test->value & bit)
            out[count++] = (LzCondition){test->index, SCMP_CMP_MASKED_EQ, bit, bit};
    return count;
}

static LzStrings split(LzArena *arena, const char *names) {
    char *rest = lz_arena_printf(arena, "%s", names);
    size_t count = 1;
    for (const char *space = names; (space = strchr(space, ' ')); space++)
        count++;
    LzStrings words = {lz_arena_array(arena, const char *, count + 1), 0};
    while (rest)
        words.items[words.count++] = strsep(&rest, " ");
    return words;
}

static void add_rule(LzArena *arena, const LzCallRule *rule, GArray *rules) {
    LzCondition firsts[MAX_CASES], seconds[MAX_CASES];
    size_t first_count = list_cases(&rule->tests[0], firsts), second_count = list_cases(&rule->tests[1], seconds);
    LzSyscallRule added = {
        .names = split(arena, rule->names),
        .action = rule->class == LZ_CALL_PROBE ? SCMP_ACT_ERRNO((uint32_t) rule->code) : SCMP_ACT_NOTIFY,
        .args.count = (size_t) (rule->tests[0].how != LZ_ARG_ANY) + (rule->tests[1].how != LZ_ARG_ANY),
    };
    for (size_t i = 0; i < first_count * second_count; i++) {
        LzCondition both[] = {firsts[i / second_count], seconds[i % second_count]};
        added.args.items = lz_arena_keep(arena, g_memdup2(both, sizeof both));
        g_array_append_val(rules, added);
    }
}

static LzSeccomp *add_filter(LzArena *arena, uint32_t default_action, LzFilters *filters) {
    LzSeccomp *filter = lz_arena_array(arena, LzSeccomp, 1);
    *filter = (LzSeccomp){.default_action = default_action, .architectures = {abis, G_N_ELEMENTS(abis)}};
    lz_list_append(arena, *filters, filter);
    return filter;
}

static void add_denials(LzArena *arena, uint32_t profile, bool notifies, LzExtras *extras) {
    LzSeccomp *filter = add_filter(arena, SCMP_ACT_ALLOW, &extras->filters);
    GArray *rules = g_array_new(true, true, sizeof(LzSyscallRule));
    for (const LzCallRule *rule = lz_call_rules; rule->names; rule++)
        if (rule->profiles & profile && (rule->class != LZ_CALL_PROBE) == notifies)
            add_rule(arena, rule, rules);
    filter->notifies = notifies;
    filter->syscalls.count = rules->len;
    filter->syscalls.items = lz_arena_keep(arena, g_array_free(rules, false));
}

/* Three filters, because libseccomp has no order among the rules of one. */
void lz_calls_add_filters(LzArena *arena, const LzPolicy *policy, uint32_t further, LzExtras *extras) {
    add_denials(arena, lz_calls_profile(policy) | further, true, extras);
    add_denials(arena, lz_calls_profile(policy) | further, false, extras);
    if (policy->profile) {
        lz_list_append(arena, extras->filters, policy->profile);
        return;
    }
    LzSeccomp *allowed = add_filter(arena, SCMP_ACT_ERRNO(ENOSYS), &extras->filters);
    LzSyscallRule all = {.names = split(arena, lz_allowed_calls), .action = SCMP_ACT_ALLOW};
    if (policy->tier == LZ_TIER_GVISOR)
        all.names = lz_strings_join(arena, all.names, LZ_STRINGS("mount", "umount2", "pivot_root"));
    lz_list_append(arena, allowed->syscalls, all);
}

void lz_calls_add_intercepts(LzArena *arena, const char *names, LzExtras *extras) {
    LzSeccomp *filter = add_filter(arena, SCMP_ACT_ALLOW, &extras->filters);
    filter->notifies = true;
    lz_list_append(arena, filter->syscalls, ((LzSyscallRule){.names = split(arena, names), .action = SCMP_ACT_NOTIFY}));
}

static bool holds(const LzArgTest *test, const uint64_t args[6]) {
    LzCondition cases[MAX_CASES];
    for (size_t i = list_cases(test, cases); i-- > 0;)
        if ((args[test->index] & cases[i].value) == cases[i].value_two)
            return true;
    return false;
}

const LzCallRule *lz_calls_classify(uint32_t profile, const char *name, const uint64_t args[6]) {
    for (const LzCallRule *rule = lz_call_rules; rule->names; rule++)
        if (rule->profiles & profile && rule->class != LZ_CALL_PROBE && lz_text_has_word(rule->names, ' ', name)
            && holds(&rule->tests[0], args) && holds(&rule->tests[1], args))
            return rule;
    return NULL;
}
