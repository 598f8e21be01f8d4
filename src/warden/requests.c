/* What the runtime, the owner and the observer ask of the warden, on its socket. */
#include "base/fd.h"
#include "warden/private.h"

#include <string.h>
#include <sys/socket.h>

#define GRACE (5 * G_TIME_SPAN_SECOND)

static void begin(LzWatch *watch, const LzBeginning *beginning) {
    g_strlcpy(watch->agent, beginning->agent, sizeof watch->agent);
    watch->verdict.agent = *watch->agent ? watch->agent : NULL;
    watch->verdict.pooled = beginning->pooled;
    watch->limits = beginning->limits;
    if (watch->view.cpu_count) /* A sandbox from a pool may have been given lower ones. */
        lz_view_set_limits(&watch->view, &watch->limits, NULL);
    watch->grace = beginning->is_timed ? GRACE : 0;
    watch->before = lz_cgroup_usage(&watch->container->state.cgroup);
    watch->started = 0;
    if (!beginning->is_refused)
        lz_watch_note_start(watch, beginning->asked_at);
}

/* Takes *fd if it keeps it. */
static bool take_fd(LzWatch *watch, LzWardenAsk kind, int *fd) {
    watch->follows |= kind == LZ_ASK_FOLLOW;
    if (kind == LZ_ASK_WORKSPACE) /* It comes once, from inside the container's namespaces. */
        lz_watch_open_network_counters(watch);
    if (kind == LZ_ASK_LISTENER)
        lz_watch_poll_too(watch, g_steal_fd(fd));
    else if (kind == LZ_ASK_WORKSPACE)
        watch->workspace_fd = g_steal_fd(fd);
    else if (kind == LZ_ASK_PROXY || kind == LZ_ASK_FOLLOW)
        lz_watch_row(watch, LZ_WATCH_PROXY)->fd = g_steal_fd(fd);
    else if (kind == LZ_ASK_QUESTIONS)
        lz_watch_row(watch, LZ_WATCH_ASKER)->fd = g_steal_fd(fd);
    else if (kind == LZ_ASK_SOCKETS && lz_watch_enter_network(watch) && fcntl(*fd, F_SETFL, O_NONBLOCK) == 0)
        lz_watch_row(watch, LZ_WATCH_DIALLER)->fd = g_steal_fd(fd);
    else
        return kind == LZ_ASK_LEAD && lz_watch_lead(watch, fd);
    return true;
}

/* Only the owner of the container's directory can connect. To hang up without an answer refuses. */
void lz_watch_answer_request(LzWatch *watch) {
    LzWardenRequest request = {0};
    struct timeval patience = {.tv_sec = 1};
    lz_autofd int peer = accept4(lz_watch_row(watch, LZ_WATCH_SOCKET)->fd, NULL, NULL, SOCK_CLOEXEC);
    lz_autofd int fd = -1;
    if (peer < 0 || setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0
        || lz_fd_receive(peer, &request, sizeof request, &fd) < (ssize_t) offsetof(LzWardenRequest, beginning))
        return;
    if (request.kind == LZ_ASK_START)
        lz_watch_note_start(watch, watch->warden->asked_at);
    else if (request.kind == LZ_ASK_COUNT_CAPABILITIES || request.kind == LZ_ASK_COUNT_NAMESPACE)
        lz_watch_escape(watch, request.kind == LZ_ASK_COUNT_NAMESPACE ? "namespace" : "capabilities", LZ_OBSERVED);
    else if (request.kind == LZ_ASK_BEGIN)
        begin(watch, &request.beginning);
    else if (request.kind == LZ_ASK_END)
        lz_watch_conclude(watch, &request.ending);
    else if (fd < 0 || !take_fd(watch, request.kind, &fd))
        return;
    g_autofree char *answer = request.kind == LZ_ASK_END ? lz_verdict_format(&watch->verdict) : g_strdup("done");
    lz_fd_write_all(peer, answer, strlen(answer));
    if (watch->rests) {
        lz_watch_reset(watch);
        watch->ended = watch->rests = false;
    }
}
