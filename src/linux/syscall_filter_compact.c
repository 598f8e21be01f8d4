/* Until a libseccomp program loads an argument, it only compares the architecture and the call's number with
 * constants. So between two neighbouring constants every number takes the same way, and following one of them gives
 * the outcome for the range: an action, or the place where the arguments are tested. Those tests are copied unchanged.
 *
 * The new program is built from its end, so the target of every jump is already known. A label counts from the end. */
#include "linux/syscall_filter.h"

#include <linux/seccomp.h>

enum { MAX_JUMP = 250 }; /* Of 255, leaving room for the two stepping stones that one jump may need. */

typedef struct {
    bool decided;
    uint32_t value; /* The action, or else an index into the reference. */
} Outcome;

typedef struct {
    uint32_t first;
    Outcome outcome;
} Range;

typedef struct {
    LzFilter reference;
    LzAbis abis;
    uint32_t default_action;
    bool *needed;     /* By index into the reference: whether it is copied. */
    uint32_t *copies; /* Likewise: the label of the copy. */
    GArray *code;
    bool unexpected;
} Compactor;

static Outcome follow(Compactor *compactor, uint32_t arch, uint32_t number) {
    uint32_t loaded = 0;
    for (uint32_t at = 0; at < compactor->reference.count; at++) {
        struct sock_filter step = compactor->reference.items[at];
        if (step.code == (BPF_RET | BPF_K))
            return (Outcome){true, step.k};
        if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k > offsetof(struct seccomp_data, arch))
            return (Outcome){false, at};
        if (step.code == (BPF_LD | BPF_W | BPF_ABS))
            loaded = step.k == offsetof(struct seccomp_data, arch) ? arch : number;
        else if (step.code == (BPF_JMP | BPF_JA))
            at += step.k;
        else if (step.code == (BPF_JMP | BPF_JEQ | BPF_K))
            at += loaded == step.k ? step.jt : step.jf;
        else if (step.code == (BPF_JMP | BPF_JGT | BPF_K))
            at += loaded > step.k ? step.jt : step.jf;
        else if (step.code == (BPF_JMP | BPF_JGE | BPF_K))
            at += loaded >= step.k ? step.jt : step.jf;
        else
            break;
    }
    compactor->unexpected = true;
    return (Outcome){true, SECCOMP_RET_KILL_PROCESS};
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
        if (i > 0 && outcome.decided == last.outcome.decided && outcome.value == last.outcome.value)
            continue;
        last = (Range){edge, outcome};
        g_array_append_val(ranges, last);
        if (!outcome.decided)
            compactor->needed[outcome.value] = true;
    }
    return ranges;
}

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

static uint32_t emit_load(GArray *code, uint32_t offset, uint32_t next) {
    if (distance(code, next) > 0)
        emit_goto(code, next);
    return emit(code, (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset));
}

static void copy_argument_tests(Compactor *compactor) {
    const struct sock_filter *steps = compactor->reference.items;
    bool *needed = compactor->needed;
    uint32_t *copies = compactor->copies;
    for (size_t at = 0; at < compactor->reference.count; at++) {
        if (!needed[at] || BPF_CLASS(steps[at].code) == BPF_RET)
            continue;
        if (steps[at].code == (BPF_JMP | BPF_JA))
            needed[at + 1 + steps[at].k] = true;
        else /* Outside a jump both offsets are 0. */
            needed[at + 1 + steps[at].jt] = needed[at + 1 + steps[at].jf] = true;
    }
    for (size_t at = compactor->reference.count; at-- > 0;) {
        struct sock_filter step = steps[at];
        if (!needed[at])
            continue;
        if (step.code == (BPF_JMP | BPF_JA))
            copies[at] = emit_goto(compactor->code, copies[at + 1 + step.k]);
        else if (BPF_CLASS(step.code) == BPF_JMP)
            copies[at] =
                emit_branch(compactor->code, step.code, step.k, copies[at + 1 + step.jt], copies[at + 1 + step.jf]);
        else
            copies[at] = emit(compactor->code, step);
    }
}

static uint32_t emit_search(Compactor *compactor, const Range *ranges, size_t count) {
    if (count == 1)
        return ranges->outcome.decided ? emit_return(compactor->code, ranges->outcome.value)
                                       : compactor->copies[ranges->outcome.value];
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
    copy_argument_tests(compactor);

    Outcome foreign = follow(compactor, 0, 0);
    compactor->unexpected |= !foreign.decided;
    uint32_t next = emit_return(compactor->code, foreign.value);
    for (size_t i = 0; i < compactor->abis.count; i++) {
        const GArray *ranges = tables->pdata[i];
        if (repeats_arch(compactor->abis, i))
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
    Compactor compactor = {
        .reference = reference,
        .abis = abis,
        .default_action = default_action,
        .needed = lz_arena_array(arena, bool, reference.count),
        .copies = lz_arena_array(arena, uint32_t, reference.count),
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
