/* The members of the kernel's structs that probes.bpf.c reads. libbpf finds each by its name in the running kernel's
 * BTF, so order and gaps do not matter, and the build needs no kernel. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned inum;
};

struct user_namespace {
    struct user_namespace *parent;
};

struct mnt_namespace {
    struct user_namespace *user_ns;
};

struct pid_namespace {
    struct user_namespace *user_ns;
    struct ns_common ns;
};

struct net {
    struct user_namespace *user_ns;
};

struct nsproxy {
    struct mnt_namespace *mnt_ns;
    struct pid_namespace *pid_ns_for_children;
    struct net *net_ns;
    void *ipc_ns, *uts_ns, *cgroup_ns, *time_ns_for_children;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

struct cred {
    struct {
        unsigned val;
    } euid;
    struct {
        __u64 val; /* Two halves before Linux 6.3, so it is read as bytes. */
    } cap_permitted, cap_effective;
    struct user_namespace *user_ns;
};

struct kernfs_node {
    __u64 id;
};

struct cgroup_root {
    unsigned subsys_mask;
    int hierarchy_id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
};

struct mm_struct {
    unsigned long arg_start, arg_end;
};

struct linux_binprm {
    const char *interp;
};

struct thread_info {
    unsigned long flags;
    __u32 status;
};

struct seccomp {
    int mode;
};

struct task_struct {
    struct thread_info thread_info;
    int pid;
    unsigned long atomic_flags, nvcsw;
    __u64 start_time;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    const struct cred *cred;
    struct nsproxy *nsproxy;
    struct css_set *cgroups;
    struct seccomp seccomp;
};

/* A kernel has the members of one machine. */
struct pt_regs {
    unsigned long orig_ax, di, si, dx, bx, cx; /* x86-64 */
    __u64 orig_x0, regs[3];                    /* arm64 */
    int syscallno;
};

#pragma clang attribute pop

enum cgroup_subsys_id { pids_cgrp_id };

/* Macros, which BTF does not have. */
enum { NO_NEW_PRIVS = 1 << 0, X86_IN_32_BIT_CALL = 1 << 1, ARM_IS_32_BIT = 1 << 22, MAX_PID_LEVELS = 33 };
