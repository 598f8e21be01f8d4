/* splice() and sendfile() may sleep on a socket while they hold a pipe's lock, and so block lazaret-init at its other
 * end. So on a standard stream they fail as they would on a terminal: src/policy/calls_denied.c has the same rules. */
#include "vm/die.h"
#include "vm/guest.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (unsigned) (offset))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ARGUMENT(index) (offsetof(struct seccomp_data, args) + (index) * sizeof(__u64))

typedef struct {
    unsigned call, fd_index, fd, offset_index; /* The last is of the other file's offset, which a socket cannot have. */
} Rule;

static const Rule rules[] = {
    {SYS_splice, 0, STDIN_FILENO, 3},    {SYS_splice, 2, STDOUT_FILENO, 1},   {SYS_splice, 2, STDERR_FILENO, 1},
    {SYS_sendfile, 0, STDOUT_FILENO, 2}, {SYS_sendfile, 0, STDERR_FILENO, 2},
};

static void refuse(const Rule *rule) {
    struct sock_filter steps[] = {
        LOAD(offsetof(struct seccomp_data, arch)),
        SKIP_UNLESS(AUDIT_ARCH_X86_64, 9),
        LOAD(offsetof(struct seccomp_data, nr)),
        SKIP_UNLESS(rule->call, 7),
        LOAD(ARGUMENT(rule->fd_index)),
        SKIP_UNLESS(rule->fd, 5),
        LOAD(ARGUMENT(rule->offset_index)),
        SKIP_UNLESS(0, 3),
        LOAD(ARGUMENT(rule->offset_index) + sizeof(__u32)),
        SKIP_UNLESS(0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    lz_vm_must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "filter splice");
}

void lz_guest_refuse_splices(void) {
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        refuse(&rules[i]);
}
