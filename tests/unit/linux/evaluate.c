#include "linux/evaluate.h"
#include "test.h"

uint32_t bpf_run(LzFilter filter, const struct seccomp_data *call, unsigned *args_read) {
    uint32_t a = 0;
    for (size_t at = 0; at < filter.count; at++) {
        struct sock_filter step = filter.items[at];
        switch (step.code) {
        case BPF_RET | BPF_K:
            return step.k;
        case BPF_LD | BPF_W | BPF_ABS:
            if (step.k % 4 || step.k >= sizeof *call)
                ck_abort_msg("instruction %zu loads from offset %u", at, step.k);
            memcpy(&a, (const char *) call + step.k, sizeof a);
            if (step.k >= offsetof(struct seccomp_data, args))
                *args_read |= 1U << (step.k - offsetof(struct seccomp_data, args)) / 8;
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            a &= step.k;
            break;
        case BPF_JMP | BPF_JA:
            at += step.k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            at += a == step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            at += a > step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            at += a >= step.k ? step.jt : step.jf;
            break;
        default:
            ck_abort_msg("instruction %zu has the unknown code %#x", at, step.code);
        }
    }
    ck_abort_msg("the filter runs past its end");
    return 0;
}
