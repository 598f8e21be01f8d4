/* Every call that gets here is denied, but for the two of warden/view.h. What the watch finds out about one decides
 * only how it is counted. */
#include "base/fd.h"
#include "warden/caller.h"
#include "warden/private.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>

/* Remembers the last, since libseccomp searches and allocates, and a flood repeats itself. */
static const char *name_of(const struct seccomp_data *call) {
    static struct seccomp_data last;
    static const char *name;
    if (!name || last.arch != call->arch || last.nr != call->nr) {
        g_autofree char *found = lz_filter_name_call(call);
        name = g_intern_string(found ? found : "unknown");
        last = *call;
    }
    return name;
}

static const LzCallRule *look_into_socketcall(uint32_t profile, const LzCaller *caller) {
    uint32_t words[3];
    if (!lz_caller_read(caller, (uint32_t) caller->call.data.args[1], words, sizeof words))
        return NULL;
    return lz_calls_classify(profile, "socket", (uint64_t[6]){words[0], words[1], words[2]});
}

/* perf mounts the kernel's lists of events where it finds none. */
static const LzCallRule *look_into_mount(const LzCaller *caller) {
    static const char *const targets[] = {"/sys/kernel/tracing", "/sys/kernel/debug"};
    static const LzCallRule for_perf = {LZ_CALL_DENIED, .note = "a sandbox cannot list or trace the kernel's events"};
    const struct seccomp_data *call = &caller->call.data;
    for (size_t i = 0; i < G_N_ELEMENTS(targets) && !call->args[0] && !call->args[3]; i++) {
        char target[32];
        size_t size = strlen(targets[i]) + 1;
        if (lz_caller_read(caller, call->args[1], target, size) && memcmp(target, targets[i], size) == 0)
            return &for_perf;
    }
    return NULL;
}

static const LzCallRule *classify(const LzWatch *watch, const LzCaller *caller, const char *name) {
    uint32_t profile = lz_calls_profile(watch->policy) | LZ_CALLS_NO_SET_ID; /* Without those rows, none gets here. */
    uint64_t args[G_N_ELEMENTS(caller->call.data.args)];
    memcpy(args, caller->call.data.args, sizeof args);
    const LzCallRule *closer = NULL;
    if (g_str_equal(name, "socketcall"))
        closer = look_into_socketcall(profile, caller);
    else if (g_str_equal(name, "mount"))
        closer = look_into_mount(caller);
    return closer ? closer : lz_calls_classify(profile, name, args);
}

/* Our filter came first so that the call is counted. A profile that kills for it must still have its way. */
static void kill_if_asked(const LzWatch *watch, const LzCaller *caller) {
    uint32_t action = lz_filter_decide(watch->guard.own_filter, &caller->call.data) & SECCOMP_RET_ACTION_FULL;
    bool kills = action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD;
    lz_autofd int caller_fd = kills || action == SECCOMP_RET_TRAP ? lz_caller_open(caller) : -1;
    if (caller_fd >= 0)
        pidfd_send_signal(caller_fd, kills ? SIGKILL : SIGSYS, NULL, 0);
}

static void count_denial(LzWatch *watch, const LzCaller *caller, const char *name) {
    const LzCallRule *rule = classify(watch, caller, name);
    pid_t thread = (pid_t) caller->call.pid;
    if (rule && rule->class == LZ_CALL_ESCAPE)
        lz_watch_escape(watch, thread, rule->note, name);
    else
        lz_watch_count(watch, lz_watch_find_group(watch, thread),
                       &(LzAttempt){LZ_CALL_DENIED, "syscall", name, rule ? rule->note : NULL});
    kill_if_asked(watch, caller);
}

void lz_watch_answer(LzWatch *watch, int listener) {
    LzCaller caller = {.listener = listener};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &caller.call) < 0)
        return;
    if (watch->terms->role == LZ_FOR_SANDBOX)
        caller.page_tables = &watch->listeners.page_tables;
    const char *name = name_of(&caller.call.data);
    struct seccomp_notif_resp answer = {.id = caller.call.id};
    if (!lz_view_answer(&watch->view, &caller, name, &answer)) {
        /* Before the answer, so that a caller who is to be stopped does not run another instruction. */
        count_denial(watch, &caller, name);
        answer.error = -EPERM;
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
