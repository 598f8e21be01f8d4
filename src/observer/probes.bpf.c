/* The observer's half in the kernel. It only reads: no program here changes what a process may do.
 *
 * A thread is taken up when it is first seen confined in a target's cgroup. From then on it and its descendants carry
 * a Thread, and are followed wherever they go. */
#include "observer/abi.h"
#include "observer/kernel.h"
#include "observer/records.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The kernel lends its memory only to programs that say this. */
char terms[] SEC("license") = "GPL";

typedef struct {
    __u64 namespaces[LZ_NS_KINDS]; /* Addresses. A new one is made before the old is freed, so they differ. */
    __u64 capabilities;
} Standing;

typedef struct {
    LzRecord record; /* Its target and pid are always filled in. */
    Standing standing;
    __u32 level; /* Of the observer's pid namespace. */
    bool nested; /* Whether its user namespace lies below the sandbox's. */
    bool in_call;
    bool owes_address; /* Whether that of its connect() was not in memory yet. */
} Thread;

#define MAP(name, kind, Key, Value, count, flags)                                                                      \
    struct {                                                                                                           \
        __uint(type, BPF_MAP_TYPE_##kind);                                                                             \
        __type(key, Key);                                                                                              \
        __type(value, Value);                                                                                          \
        __uint(max_entries, count);                                                                                    \
        __uint(map_flags, flags);                                                                                      \
    } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

MAP(settings, ARRAY, __u32, LzProbeSettings, 1, 0);
MAP(dropped, ARRAY, __u32, __u64, 1, 0);
MAP(targets, HASH, __u64, LzTarget, LZ_MAX_TARGETS, 0);
MAP(threads, TASK_STORAGE, int, Thread, 0, BPF_F_NO_PREALLOC);
/* Each target has a place here for either kind, so no flood, not even of escapes, keeps another's out. */
MAP(escapes, HASH, LzEscapeKey, LzRecord, 2 * LZ_MAX_TARGETS, 0);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4 << 20);
} ring SEC(".maps");

static __always_inline void *only_value(void *map) {
    return bpf_map_lookup_elem(map, &(__u32){0});
}

static __always_inline void count_drop(void) {
    __u64 *count = only_value(&dropped);
    if (count)
        __sync_fetch_and_add(count, 1);
}

/* Who a thread is */

static __always_inline struct upid *number_at(struct pid *pid, __u32 level) {
    return (void *) pid + bpf_core_field_offset(pid->numbers) + (__u64) level * bpf_core_type_size(struct upid);
}

/* The level at which the task is seen from a pid namespace, or -1. */
static __always_inline int find_level(struct task_struct *task, __u32 namespace) {
    struct pid *pid = task->thread_pid;
    for (__u32 level = 0; level < MAX_PID_LEVELS && level <= pid->level; level++) {
        struct upid *number = number_at(pid, level);
        if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
            return (int) level;
    }
    return -1;
}

static __always_inline __u32 pid_at(struct task_struct *task, __u32 level) {
    struct upid *number = number_at(task->group_leader->thread_pid, level);
    return (__u32) BPF_CORE_READ(number, nr);
}

static __always_inline __u64 pids_controller(void) {
    return bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id);
}

static __always_inline struct cgroup *cgroup_of(struct task_struct *task, bool is_v2) {
    struct cgroup_subsys_state *state = NULL;
    if (is_v2)
        return BPF_CORE_READ(task, cgroups, dfl_cgrp);
    bpf_probe_read_kernel(&state, sizeof(void *), task->cgroups->subsys + pids_controller());
    return BPF_CORE_READ(state, cgroup);
}

/* A sandbox's commands are in groups, one level below its cgroup. */
static __always_inline const LzTarget *target_of(struct task_struct *task, bool is_v2) {
    struct cgroup *cgroup = cgroup_of(task, is_v2);
    __u64 own = BPF_CORE_READ(cgroup, kn, id), above = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, id);
    const LzTarget *target = bpf_map_lookup_elem(&targets, &own);
    return target ? target : bpf_map_lookup_elem(&targets, &above);
}

static __always_inline Standing standing_of(struct task_struct *task) {
    const struct cred *cred = task->cred;
    struct nsproxy *proxy = task->nsproxy;
    __u64 permitted = 0, effective = 0;
    bpf_core_read(&permitted, sizeof permitted, &cred->cap_permitted);
    bpf_core_read(&effective, sizeof effective, &cred->cap_effective);
    return (Standing){
        {
            [LZ_NS_USER] = (__u64) cred->user_ns,
            [LZ_NS_MOUNT] = (__u64) proxy->mnt_ns,
            [LZ_NS_PID] = (__u64) proxy->pid_ns_for_children,
            [LZ_NS_NET] = (__u64) proxy->net_ns,
            [LZ_NS_IPC] = (__u64) proxy->ipc_ns,
            [LZ_NS_UTS] = (__u64) proxy->uts_ns,
            [LZ_NS_CGROUP] = (__u64) proxy->cgroup_ns,
            [LZ_NS_TIME] = (__u64) proxy->time_ns_for_children,
        },
        permitted | effective,
    };
}

static __always_inline Thread *new_thread(struct task_struct *task) {
    Thread *thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread)
        count_drop();
    return thread;
}

/* lazaret loads the filter when it has done with namespaces. A child of lazaret-init still has capabilities when it
 * enters the cgroup, but only gives them up. The egress proxy is confined there too, but stays in our pid namespace. */
static __always_inline Thread *take_up(struct task_struct *task) {
    if (!task->seccomp.mode)
        return NULL;
    const LzProbeSettings *given = only_value(&settings);
    const LzTarget *target = given ? target_of(task, given->cgroup_v2) : NULL;
    if (!target || !(task->atomic_flags & NO_NEW_PRIVS || target->capabilities)) /* Under sudo that flag is not set. */
        return NULL;
    int level = find_level(task, given->pid_namespace);
    Thread *thread = level >= 0 && (__u32) level < task->thread_pid->level ? new_thread(task) : NULL;
    if (!thread)
        return NULL;
    thread->record.target = *target;
    thread->record.pid = pid_at(task, (__u32) level);
    thread->standing = standing_of(task);
    thread->level = (__u32) level;
    /* A container always has a mount namespace of its own, made in its user namespace. */
    thread->nested = task->cred->user_ns != task->nsproxy->mnt_ns->user_ns;
    thread->in_call = true; /* It may have entered one before we came. */
    return thread;
}

static __always_inline Thread *follow(struct task_struct *task) {
    Thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    return thread ? thread : take_up(task);
}

static __always_inline bool is_workload(const Thread *thread) {
    return thread && thread->record.pid != thread->record.target.own_init;
}

/* Records */

static __always_inline LzRecord *stamp(Thread *thread, LzRecordKind kind, __u64 value) {
    thread->record.kind = kind;
    thread->record.time = bpf_ktime_get_ns();
    thread->record.value = value;
    return &thread->record;
}

static __always_inline void send(LzRecord *record) {
    if (bpf_ringbuf_output(&ring, record, sizeof *record, 0) < 0)
        count_drop();
}

static __always_inline void *reserve(const LzRecord *head, __u64 size) {
    LzRecord *record = bpf_ringbuf_reserve(&ring, size, 0);
    if (record)
        *record = *head;
    else
        count_drop();
    return record;
}

/* If the ring has no room for the bell, its reader is awake already. */
static __always_inline void send_escape(struct task_struct *task, LzRecord *record) {
    LzEscapeKey key = {record->target.cgroup, record->kind};
    record->mark = task->start_time ^ (__u64) task->pid << 40 ^ task->nvcsw << 16 ^ record->value << 3 ^ record->kind;
    if (bpf_map_update_elem(&escapes, &key, record, BPF_NOEXIST) < 0)
        count_drop();
    else
        bpf_ringbuf_output(&ring, &(__u32){LZ_RECORD_BELL}, sizeof(__u32), 0);
}

/* Escapes */

/* The kinds of namespace that a browser makes, as far as the task's belong to its own user namespace. */
static __always_inline __u64 own_namespaces(struct task_struct *task) {
    struct user_namespace *owner = task->cred->user_ns;
    __u64 kinds = 1 << LZ_NS_USER;
    if (task->nsproxy->pid_ns_for_children->user_ns == owner)
        kinds |= 1 << LZ_NS_PID;
    if (task->nsproxy->net_ns->user_ns == owner)
        kinds |= 1 << LZ_NS_NET;
    return kinds;
}

static __always_inline void judge(struct task_struct *task, Thread *thread) {
    Standing now = standing_of(task), *before = &thread->standing;
    __u64 moved = 0, gained = now.capabilities & ~before->capabilities & ~thread->record.target.capabilities;
    for (int kind = 0; kind < LZ_NS_KINDS; kind++)
        moved |= (__u64) (now.namespaces[kind] != before->namespaces[kind]) << kind;
    if (!moved && now.capabilities == before->capabilities)
        return;
    if (moved & 1 << LZ_NS_USER) { /* The same bits are other powers there. */
        thread->nested = (__u64) task->cred->user_ns->parent == before->namespaces[LZ_NS_USER];
        gained = now.capabilities;
    }
    *before = now;
    bool is_excused = thread->nested && thread->record.target.may_nest;
    if (moved && is_excused && !(moved & ~own_namespaces(task)))
        send(stamp(thread, LZ_RECORD_NESTED, moved));
    else if (moved)
        send_escape(task, stamp(thread, LZ_RECORD_NAMESPACE, moved));
    if (gained && !is_excused)
        send_escape(task, stamp(thread, LZ_RECORD_CAPABILITIES, gained));
}

/* Calls */

/* False if the address cannot be read: we may not wait for a page. */
static __always_inline bool send_connect(Thread *thread, Call call) {
    __u32 words[3]; /* socketcall()'s arguments. */
    if (is_socketcall_connect(call)) {
        if (bpf_probe_read_user(words, sizeof words, (void *) call.args[1]) < 0)
            return false;
        call.args[1] = words[1];
        call.args[2] = words[2];
    } else if (!is_connect(call)) {
        return true;
    }
    __u64 size = (__u32) call.args[2];
    LzConnectRecord *record = reserve(stamp(thread, LZ_RECORD_CONNECT, size), sizeof *record);
    if (!record)
        return true;
    barrier_var(size); /* Or the verifier sees one copy of it bounded, and another used. */
    if (size > sizeof record->address || bpf_probe_read_user(record->address, size, (void *) call.args[1]) < 0) {
        bpf_ringbuf_discard(record, 0);
        return false;
    }
    bpf_ringbuf_submit(record, 0);
    return true;
}

/* See warden/announce.h. No workload is in our pid namespace, so none can make one up. */
static __always_inline void hear_announcement(struct task_struct *task, Call call) {
    const LzProbeSettings *given = is_prctl(call) && call.args[0] == LZ_PR_ANNOUNCE ? only_value(&settings) : NULL;
    LzAnnouncement news;
    if (!given || !given->data_inode || (task->cred->euid.val && task->cred->euid.val != given->data_owner)
        || find_level(task, given->pid_namespace) != (int) task->thread_pid->level)
        return;
    if (bpf_probe_read_user(&news, sizeof news, (void *) call.args[1]) < 0
        || (news.data_device == given->data_device && news.data_inode == given->data_inode
            && bpf_map_update_elem(&targets, &news.target.cgroup, &news.target, BPF_ANY) < 0))
        count_drop();
}

SEC("tp_btf/sys_enter") int on_call(__u64 *args) {
    struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = follow(task);
    if (thread) {
        thread->in_call = true;
        thread->owes_address = !send_connect(thread, read_call(task, (struct pt_regs *) args[0]));
    } else if (args[1] == PRCTL_X86_64 || args[1] == PRCTL_ARM64) {
        hear_announcement(task, read_call(task, (struct pt_regs *) args[0]));
    }
    return 0;
}

/* seccomp has no tracepoint, but runs before sys_enter: so a call that returns without having entered was denied. A
 * new child does that too, with 0. clone3 is denied to every program that makes a thread, and libc then uses clone. */
SEC("tp_btf/sys_exit") int on_return(__u64 *args) {
    struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = follow(task);
    if (!thread)
        return 0;
    bool was_denied = !thread->in_call && args[1] && is_workload(thread);
    if (was_denied || thread->owes_address) {
        Call call = read_call(task, (struct pt_regs *) args[0]);
        if (was_denied && call.number != CLONE3)
            send(stamp(thread, LZ_RECORD_DENIED, (__u64) call.abi << 32 | call.number));
        if (!was_denied && !send_connect(thread, call))
            count_drop();
    }
    thread->in_call = thread->owes_address = false;
    judge(task, thread);
    return 0;
}

SEC("tp_btf/sched_process_fork") int on_fork(__u64 *args) {
    struct task_struct *task = (struct task_struct *) args[1];
    const Thread *parent = follow((struct task_struct *) args[0]);
    Thread *child = parent ? new_thread(task) : NULL;
    if (!child)
        return 0;
    *child = *parent;
    child->record.pid = pid_at(task, child->level);
    child->in_call = false;
    judge(task, child);
    return 0;
}

/* The arguments are read from the new stack, which the program has not yet had a chance to change. */
SEC("tp_btf/sched_process_exec") int on_exec(__u64 *args) {
    struct task_struct *task = bpf_get_current_task_btf();
    Thread *thread = follow(task);
    if (!is_workload(thread))
        return 0;
    __u64 start = task->mm->arg_start, size = task->mm->arg_end - start;
    LzExecRecord *record = reserve(stamp(thread, LZ_RECORD_EXEC, size), sizeof *record);
    if (!record)
        return 0;
    bpf_probe_read_kernel_str(record->program, sizeof record->program, ((struct linux_binprm *) args[2])->interp);
    bpf_probe_read_user(record->args, size < sizeof record->args ? size : sizeof record->args, (void *) start);
    bpf_ringbuf_submit(record, 0);
    return 0;
}

/* Each hierarchy numbers its cgroups by itself. */
SEC("tp_btf/cgroup_rmdir") int on_removal(__u64 *args) {
    struct cgroup *cgroup = (struct cgroup *) args[0];
    const LzProbeSettings *given = only_value(&settings);
    if (given
        && (given->cgroup_v2 ? cgroup->root->hierarchy_id == 0 : cgroup->root->subsys_mask >> pids_controller() & 1))
        bpf_map_delete_elem(&targets, &(__u64){cgroup->kn->id});
    return 0;
}
