#include "linux/syscall_filter.h"

#include <string.h>

bool lz_filter_chain(LzArena *arena, LzFilter first, LzFilter second, LzFilter *out, GError **error) {
    LzFilter both = {lz_arena_array(arena, struct sock_filter, first.count + second.count + 1), 0};
    LZ_EACH (step, first) {
        struct sock_filter onward = BPF_STMT(BPF_JMP | BPF_JA, (uint32_t) (first.count - both.count - 1));
        bool passes = step->code == (BPF_RET | BPF_K) && (step->k == SECCOMP_RET_ALLOW || step->k == SECCOMP_RET_LOG);
        both.items[both.count++] = passes && second.count ? onward : *step;
    }
    LZ_EACH (step, second)
        both.items[both.count++] = *step;
    *out = both;
    return both.count <= BPF_MAXINSNS
        || lz_fail(error, 0, "the seccomp profiles have %zu instructions together, and the kernel takes %d", both.count,
                   BPF_MAXINSNS);
}

bool lz_filter_fuse(LzArena *arena, LzFilter *chain, GError **error) {
    LzAbis abis = {0};
    LZ_EACH_NAME (arch, lz_seccomp_architectures)
        lz_list_append(arena, abis, ((LzAbi){arch->value, .first = 1, .last = 0}));
    return lz_filter_compact(arena, *chain, abis, 0, chain, error);
}

void lz_filter_silence(LzFilter filter) {
    LZ_EACH (step, filter)
        if (step->code == (BPF_RET | BPF_K) && step->k == SECCOMP_RET_USER_NOTIF)
            step->k = SECCOMP_RET_ALLOW;
}

/* These are all the instructions that libseccomp uses. */
uint32_t lz_filter_decide(LzFilter filter, const struct seccomp_data *call) {
    uint32_t value = 0;
    for (size_t at = 0; at < filter.count; at++) {
        struct sock_filter step = filter.items[at];
        if (step.code == (BPF_RET | BPF_K))
            return step.k;
        if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k <= sizeof *call - sizeof value)
            memcpy(&value, (const char *) call + step.k, sizeof value);
        else if (step.code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step.k;
        else if (step.code == (BPF_JMP | BPF_JA))
            at += step.k;
        else if (step.code == (BPF_JMP | BPF_JEQ | BPF_K))
            at += value == step.k ? step.jt : step.jf;
        else if (step.code == (BPF_JMP | BPF_JGT | BPF_K))
            at += value > step.k ? step.jt : step.jf;
        else if (step.code == (BPF_JMP | BPF_JGE | BPF_K))
            at += value >= step.k ? step.jt : step.jf;
        else
            return SECCOMP_RET_KILL_PROCESS;
    }
    return SECCOMP_RET_ALLOW; /* There is no filter. */
}
