/* The calls that tell a program how large the machine is. They guard nothing, so where we have no answer of our own, as
 * for a bad argument, the kernel gives its. */
#include "warden/caller.h"

#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These return what the call does, or -1. The first is for the calling thread, whichever it names. */
static long answer_affinity(const LzView *view, const LzCaller *caller) {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    size_t room = MIN((uint32_t) caller->call.data.args[1], sizeof allowed);
    long size = syscall(SYS_sched_getaffinity, caller->call.pid, room, &allowed);
    cpu_set_t shown = lz_view_choose_cpus(view, &allowed);
    return size > 0 && lz_caller_write(caller, caller->call.data.args[2], &shown, (size_t) size) ? size : -1;
}

static long answer_sysinfo(const LzView *view, const LzCaller *caller) {
    const struct seccomp_data *call = &caller->call.data;
    struct sysinfo info;
    if (call->arch != seccomp_arch_native() || call->nr != SYS_sysinfo) /* Another ABI has another struct. */
        return -1;
    if (sysinfo(&info) < 0)
        return -1;
    lz_view_adjust_sysinfo(view, &info);
    return lz_caller_write(caller, call->args[0], &info, sizeof info) ? 0 : -1;
}

static const struct {
    const char *name;
    long (*answer)(const LzView *view, const LzCaller *caller);
} calls[] = {{"sched_getaffinity", answer_affinity}, {"sysinfo", answer_sysinfo}};

bool lz_view_answer(const LzView *view, const LzCaller *caller, const char *name, struct seccomp_notif_resp *out) {
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        if (!view->cpu_count || !g_str_equal(calls[i].name, name))
            continue;
        long result = calls[i].answer(view, caller);
        if (result < 0)
            out->flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
        else
            out->val = result;
        return true;
    }
    return false;
}
