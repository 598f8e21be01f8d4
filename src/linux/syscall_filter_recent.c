/* A call that libseccomp cannot number gets ENOSYS. That will do for all but those that a listener must hear of. */
#include "linux/syscall_filter.h"

#include <linux/audit.h>
#include <seccomp.h>
#include <sys/syscall.h>

/* Since Linux 5.1, a new call has the same number on every ABI, but for an offset on a few machines. */
static const LzName recent_calls[] = {{"open_tree_attr", SYS_open_tree + 39}, {0}};

static void prepend(LzArena *arena, uint32_t number, uint32_t action, LzFilter *filter) {
    struct sock_filter test[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number | LZ_X32_BIT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
    };
    lz_filter_chain(arena, (LzFilter){test, G_N_ELEMENTS(test)}, *filter, filter, NULL);
}

void lz_filter_add_recent(LzArena *arena, const LzSeccomp *profile, LzFilter *reference) {
    LZ_EACH_NAME (call, recent_calls)
        LZ_EACH (rule, profile->syscalls)
            if (rule->action == SCMP_ACT_NOTIFY && !rule->args.count && lz_strings_have(rule->names, call->name)
                && seccomp_syscall_resolve_name(call->name) == __NR_SCMP_ERROR)
                prepend(arena, call->value, rule->action, reference);
}

char *lz_filter_name_call(const struct seccomp_data *call) {
    bool is_x32 = call->arch == AUDIT_ARCH_X86_64 && call->nr & LZ_X32_BIT;
    LZ_EACH_NAME (recent, recent_calls)
        if (recent->value == (uint32_t) (call->nr & ~LZ_X32_BIT))
            return g_strdup(recent->name);
    return seccomp_syscall_resolve_num_arch(is_x32 ? SCMP_ARCH_X32 : call->arch, call->nr);
}
