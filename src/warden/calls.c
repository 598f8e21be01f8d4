/* Every call that gets here is denied. What the warden finds out about it decides only how it is counted. */
#include "base/fd.h"
#include "warden/watch.h"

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

/* Its directory in /proc. The call is still waiting afterwards, so the number has not passed to another. */
static int open_caller(int listener, const struct seccomp_notif *call) {
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%u", call->pid);
    lz_autofd int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0 ? g_steal_fd(&fd) : -1;
}

static const LzCallRule *look_into_socketcall(uint32_t profile, int listener, const struct seccomp_notif *call) {
    uint32_t words[3];
    lz_autofd int caller_fd = open_caller(listener, call);
    lz_autofd int memory_fd = openat(caller_fd, "mem", O_RDONLY | O_CLOEXEC);
    if (pread(memory_fd, words, sizeof words, (uint32_t) call->data.args[1]) != sizeof words)
        return NULL;
    return lz_calls_classify(profile, "socket", (uint64_t[6]){words[0], words[1], words[2]});
}

static const LzCallRule *classify(const LzWatch *watch, int listener, const struct seccomp_notif *call) {
    uint32_t profile = lz_calls_profile(watch->policy) | LZ_CALLS_NO_SET_ID; /* Without those rows, none gets here. */
    const char *name = name_of(&call->data);
    uint64_t args[G_N_ELEMENTS(call->data.args)];
    memcpy(args, call->data.args, sizeof args);
    /* A pod can map a file whose server never answers, and we would wait for the page with it. */
    bool may_read = watch->warden->terms->role == LZ_FOR_SANDBOX;
    const LzCallRule *inner =
        may_read && g_str_equal(name, "socketcall") ? look_into_socketcall(profile, listener, call) : NULL;
    return inner ? inner : lz_calls_classify(profile, name, args);
}

/* Our filter came first so that the call is counted. A profile that kills for it must still have its way. */
static void kill_if_asked(const LzWatch *watch, int listener, const struct seccomp_notif *call) {
    uint32_t action = lz_filter_decide(watch->warden->guard.own_filter, &call->data) & SECCOMP_RET_ACTION_FULL;
    bool kills = action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD;
    lz_autofd int caller_fd = kills || action == SECCOMP_RET_TRAP ? open_caller(listener, call) : -1;
    if (caller_fd >= 0)
        pidfd_send_signal(caller_fd, kills ? SIGKILL : SIGSYS, NULL, 0);
}

void lz_watch_answer(LzWatch *watch, int listener) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    const LzCallRule *rule = classify(watch, listener, &call);
    /* Before the answer, so that a caller who is to be stopped does not run another instruction. */
    if (rule && rule->class == LZ_CALL_ESCAPE)
        lz_watch_escape(watch, rule->note, name_of(&call.data));
    else
        lz_watch_deny(watch, "syscall", name_of(&call.data), rule ? rule->note : NULL);
    kill_if_asked(watch, listener, &call);
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id, .error = -EPERM});
}
