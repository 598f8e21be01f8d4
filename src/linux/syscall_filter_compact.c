/* A program only compares the architecture and the call's number with constants. So between two neighbouring constants
 * every number takes the same way, and following one of them gives the outcome for the range: an action, or tests of
 * the arguments. Those tests are copied, and equal ones are shared.
 *
 * The new program is built from its end, so the target of every jump is already known. A label counts from the end. */
#include "linux/syscall_filter.h"

#include <linux/seccomp.h>

enum { MAX_JUMP = 250 }; /* Of 255, leaving room for the two stepping stones that one jump may need. */

typedef struct {
    bool decided;
    uint32_t value; /* The action, or else the label of the first test. */
} Outcome;

typedef struct {
    uint32_t first;
    Outcome outcome;
} Range;

typedef struct {
    LzFilter reference;
    LzAbis abis;
    uint32_t default_action;
    uint32_t arch, number; /* Of the call that is being followed. */
    GHashTable *seen;      /* For that call: from a step of the reference to the Outcome from there on. */
    GHashTable *tests;     /* From the text of a test and its outcomes to its label. */
    GArray *code;
    bool unexpected;
} Compactor;

static uint32_t emit(GArray *code, struct sock_filter step) {
    return g_array_append_val(code, step)->len - 1;
}

static uint32_t distance(const GArray *code, uint32_t label) {
    return code->len - label - 1;
}

static uint32_t emit_goto(GArray *code, uint32_t label) {
    return emit(code, (struct sock_filter) BPF_STMT(BPF_JMP | BPF_JA, distance(code, label)));
}

static uint32_t emit_branch(GArray *code, uint16_t test, uint32_t k, uint32_t yes, uint32_t no) {
    yes = distance(code, yes) > MAX_JUMP ? emit_goto(code, yes) : yes;
    no = distance(code, no) > MAX_JUMP ? emit_goto(code, no) : no;
    return emit(code,
                (struct sock_filter) BPF_JUMP(test, k, (uint8_t) distance(code, yes), (uint8_t) distance(code, no)));
}

static uint32_t emit_return(GArray *code, uint32_t action) {
    for (uint32_t label = code->len; label-- > 0 && distance(code, label) < MAX_JUMP / 2;) {
        struct sock_filter step = g_array_index(code, struct sock_filter, label);
        if (step.code == (BPF_RET | BPF_K) && step.k == action)
            return label;
    }
    return emit(code, (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action));
}

static uint32_t emit_before(GArray *code, struct sock_filter step, uint32_t next) {
    if (distance(code, next) > 0)
        emit_goto(code, next);
    return emit(code, step);
}

static uint32_t emit_load(GArray *code, uint32_t offset, uint32_t next) {
    return emit_before(code, (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset), next);
}

static bool are_equal(Outcome a, Outcome b) {
    return a.decided == b.decided && a.value == b.value;
}

static uint32_t label_of(GArray *code, Outcome outcome) {
    return outcome.decided ? emit_return(code, outcome.value) : outcome.value;
}

/* A step that is no jump has one outcome, which is given twice. */
static Outcome emit_test(Compactor *compactor, struct sock_filter step, Outcome yes, Outcome no) {
    GArray *code = compactor->code;
    bool is_jump = BPF_CLASS(step.code) == BPF_JMP;
    if (is_jump ? are_equal(yes, no) : yes.decided)
        return yes;
    char *key = g_strdup_printf("%x %x %d %x %d %x", step.code, step.k, yes.decided, yes.value, no.decided, no.value);
    const uint32_t *known = g_hash_table_lookup(compactor->tests, key);
    uint32_t label = 0;
    if (known) {
        label = *known;
    } else if (is_jump) {
        uint32_t if_so = label_of(code, yes), if_not = label_of(code, no);
        label = emit_branch(code, step.code, step.k, if_so, if_not);
    } else {
        label = emit_before(code, step, yes.value);
    }
    g_hash_table_replace(compactor->tests, key, g_memdup2(&label, sizeof label));
    return (Outcome){false, label};
}

static bool is_branch(struct sock_filter step) {
    return step.code == (BPF_JMP | BPF_JEQ | BPF_K) || step.code == (BPF_JMP | BPF_JGT | BPF_K)
        || step.code == (BPF_JMP | BPF_JGE | BPF_K);
}

static bool holds(struct sock_filter branch, uint32_t value) {
    if (BPF_OP(branch.code) == BPF_JEQ)
        return value == branch.k;
    return BPF_OP(branch.code) == BPF_JGT ? value > branch.k : value >= branch.k;
}

static bool loads_argument(struct sock_filter step) {
    return step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k > offsetof(struct seccomp_data, arch);
}

static bool masks_all(const Compactor *compactor, uint32_t at) {
    const struct sock_filter *step = compactor->reference.items + at;
    return at < compactor->reference.count && step->code == (BPF_ALU | BPF_AND | BPF_K) && step->k == 0;
}

static Outcome copy_tests(Compactor *compactor, uint32_t at);

/* From a step at which the accumulator is known, or does not matter. */
static Outcome follow_from(Compactor *compactor, uint32_t at) {
    for (uint32_t loaded = 0; at < compactor->reference.count; at++) {
        struct sock_filter step = compactor->reference.items[at];
        if (step.code == (BPF_RET | BPF_K))
            return (Outcome){true, step.k};
        if (loads_argument(step) && !masks_all(compactor, at + 1))
            return copy_tests(compactor, at);
        if (loads_argument(step) || masks_all(compactor, at)) /* So libseccomp ignores the upper half of one. */
            loaded = 0;
        else if (step.code == (BPF_LD | BPF_W | BPF_ABS))
            loaded = step.k == offsetof(struct seccomp_data, arch) ? compactor->arch : compactor->number;
        else if (step.code == (BPF_JMP | BPF_JA))
            at += step.k;
        else if (is_branch(step))
            at += holds(step, loaded) ? step.jt : step.jf;
        else
            break;
    }
    compactor->unexpected = true;
    return (Outcome){true, SECCOMP_RET_KILL_PROCESS};
}

static Outcome copy_step(Compactor *compactor, uint32_t at) {
    struct sock_filter step = compactor->reference.items[at];
    if (step.code == (BPF_JMP | BPF_JA))
        return copy_tests(compactor, at + 1 + step.k);
    if (is_branch(step)) {
        Outcome yes = copy_tests(compactor, at + 1 + step.jt), no = copy_tests(compactor, at + 1 + step.jf);
        return emit_test(compactor, step, yes, no);
    }
    if (step.code == (BPF_ALU | BPF_AND | BPF_K) || (loads_argument(step) && !masks_all(compactor, at + 1))) {
        Outcome next = copy_tests(compactor, at + 1);
        bool keeps_all = step.code == (BPF_ALU | BPF_AND | BPF_K) && step.k == UINT32_MAX;
        return keeps_all ? next : emit_test(compactor, step, next, next);
    }
    return follow_from(compactor, at);
}

/* From a step at which the accumulator holds an argument, or is about to. */
static Outcome copy_tests(Compactor *compactor, uint32_t at) {
    if (at >= compactor->reference.count)
        return follow_from(compactor, at);
    const Outcome *known = g_hash_table_lookup(compactor->seen, &compactor->reference.items[at]);
    if (known)
        return *known;
    Outcome outcome = copy_step(compactor, at);
    g_hash_table_insert(compactor->seen, &compactor->reference.items[at], g_memdup2(&outcome, sizeof outcome));
    return outcome;
}

static Outcome follow(Compactor *compactor, uint32_t arch, uint32_t number) {
    compactor->arch = arch;
    compactor->number = number;
    g_hash_table_remove_all(compactor->seen);
    return follow_from(compactor, 0);
}

static Outcome decide(Compactor *compactor, uint32_t arch, uint32_t number) {
    Outcome outcome = follow(compactor, arch, number);
    LZ_EACH (abi, compactor->abis)
        if (abi->arch == arch && number >= abi->first && number <= abi->last && outcome.decided
            && outcome.value == compactor->default_action)
            return (Outcome){true, SECCOMP_RET_ERRNO | ENOSYS};
    return outcome;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const uint32_t *) a > *(const uint32_t *) b) - (*(const uint32_t *) a < *(const uint32_t *) b);
}

/* Every number at which an outcome may change, in order. */
static GArray *find_edges(const Compactor *compactor) {
    GArray *edges = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_vals(edges, &(uint32_t){0}, 1);
    LZ_EACH (step, compactor->reference)
        if (BPF_CLASS(step->code) == BPF_JMP)
            g_array_append_vals(edges, (uint32_t[]){step->k, step->k + 1}, 2);
    LZ_EACH (abi, compactor->abis)
        g_array_append_vals(edges, (uint32_t[]){abi->first, abi->last + 1}, 2);
    g_array_sort(edges, compare_numbers);
    return edges;
}

static GArray *find_ranges(Compactor *compactor, const GArray *edges, uint32_t arch) {
    GArray *ranges = g_array_new(false, false, sizeof(Range));
    Range last = {0};
    for (size_t i = 0; i < edges->len; i++) {
        uint32_t edge = g_array_index(edges, uint32_t, i);
        if (i > 0 && edge == g_array_index(edges, uint32_t, i - 1))
            continue;
        Outcome outcome = decide(compactor, arch, edge);
        if (i > 0 && are_equal(outcome, last.outcome))
            continue;
        last = (Range){edge, outcome};
        g_array_append_val(ranges, last);
    }
    return ranges;
}

static uint32_t emit_search(Compactor *compactor, const Range *ranges, size_t count) {
    if (count == 1)
        return label_of(compactor->code, ranges->outcome);
    size_t half = count / 2;
    uint32_t upper = emit_search(compactor, ranges + half, count - half);
    uint32_t lower = emit_search(compactor, ranges, half);
    return emit_branch(compactor->code, BPF_JMP | BPF_JGE | BPF_K, ranges[half].first, upper, lower);
}

/* x32 shares the architecture of x86-64. */
static bool repeats_arch(LzAbis abis, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (abis.items[i].arch == abis.items[index].arch)
            return true;
    return false;
}

static void emit_program(Compactor *compactor) {
    g_autoptr(GArray) edges = find_edges(compactor);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify) g_array_unref);
    LZ_EACH (abi, compactor->abis)
        g_ptr_array_add(tables, find_ranges(compactor, edges, abi->arch));

    Outcome foreign = follow(compactor, 0, 0);
    compactor->unexpected |= !foreign.decided;
    uint32_t next = emit_return(compactor->code, foreign.value);
    for (size_t i = 0; i < compactor->abis.count; i++) {
        const GArray *ranges = tables->pdata[i];
        bool is_foreign = ranges->len == 1 && are_equal(g_array_index(ranges, Range, 0).outcome, foreign);
        if (is_foreign || repeats_arch(compactor->abis, i))
            continue;
        uint32_t search = emit_search(compactor, &g_array_index(ranges, Range, 0), ranges->len);
        search = emit_load(compactor->code, offsetof(struct seccomp_data, nr), search);
        next = emit_branch(compactor->code, BPF_JMP | BPF_JEQ | BPF_K, compactor->abis.items[i].arch, search, next);
    }
    emit_load(compactor->code, offsetof(struct seccomp_data, arch), next);
}

bool lz_filter_compact(LzArena *arena, LzFilter reference, LzAbis abis, uint32_t default_action, LzFilter *out,
                       GError **error) {
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct sock_filter));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) tests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Compactor compactor = {
        .reference = reference,
        .abis = abis,
        .default_action = default_action,
        .seen = seen,
        .tests = tests,
        .code = code,
    };
    emit_program(&compactor);
    if (compactor.unexpected)
        return lz_fail(error, 0, "libseccomp made a program of a shape that lazaret does not know");
    if (code->len > BPF_MAXINSNS)
        return lz_fail(error, 0, "the filter has %u instructions, and the kernel takes %d", code->len, BPF_MAXINSNS);
    *out = (LzFilter){lz_arena_array(arena, struct sock_filter, code->len + 1), code->len};
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = g_array_index(code, struct sock_filter, code->len - 1 - i);
    return true;
}
