#include "vm/setgid.h"
#include "vm/die.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { FCHMODAT2 = 452 }; /* Since Linux 6.6. */

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)

/* One filter for each call. None is a protection: that is the sandbox's own. */
static void answer_call(unsigned number, unsigned mode_index, unsigned code) {
    struct sock_filter steps[] = {
        LOAD(arch),
        SKIP_UNLESS(AUDIT_ARCH_X86_64, 6),
        LOAD(nr),
        SKIP_UNLESS(number, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 (unsigned) (offsetof(struct seccomp_data, args) + mode_index * sizeof(__u64))),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, S_ISUID | S_ISGID),
        SKIP_UNLESS(S_ISGID, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | code),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    lz_vm_must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "filter chmod");
}

void lz_vm_answer_setgid(unsigned code) {
    lz_vm_must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
    answer_call(SYS_chmod, 1, code);
    answer_call(SYS_fchmod, 1, code);
    answer_call(SYS_fchmodat, 2, code);
    answer_call(FCHMODAT2, 2, code);
}
