#include "base/fd.h"
#include "base/patience.h"
#include "events/live.h"
#include "warden/private.h"

#include <sys/socket.h>

enum { MAX_ANSWER = 64 << 10 };

/* Returns the answer, to be freed. */
static char *ask(const LzContainer *container, const LzWardenRequest *request, int fd, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/" LZ_WARDEN_SOCKET, container->dir_fd);
    g_autofree char *answer = g_malloc(MAX_ANSWER);
    struct timeval patience = {.tv_sec = 6L * LZ_PATIENCE_SECONDS}; /* Its CPU time is capped. */
    lz_autofd int socket_fd = -1;
    bool asked = lz_fd_connect(path, SOCK_SEQPACKET, &socket_fd, NULL)
        && setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0
        && lz_fd_send(socket_fd, request,
                      request->kind == LZ_ASK_BEGIN ? sizeof *request : offsetof(LzWardenRequest, beginning), fd);
    ssize_t size = asked ? TEMP_FAILURE_RETRY(read(socket_fd, answer, MAX_ANSWER)) : -1;
    if (size > 0)
        return g_strndup(answer, (size_t) size);
    bool is_gone = size == 0 || errno == ECONNREFUSED || errno == ECONNRESET || errno == EPIPE;
    lz_error_set(error, is_gone ? 0 : errno, is_gone ? "the warden of '%s' is gone" : "ask the warden of '%s'",
                 container->id);
    return NULL;
}

static bool hand_over(const LzContainer *container, LzWardenAsk kind, int fd, GError **error) {
    g_autofree char *answer = ask(container, &(LzWardenRequest){.kind = kind}, fd, error);
    return answer != NULL;
}

static bool take(LzGuard *guard, const LzContainer *container, LzGuardFd kind, int fd, GError **error) {
    LzWarden *warden = (LzWarden *) guard;
    if (kind == LZ_GUARD_WORKSPACE && warden->owner && (warden->workspace_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return lz_fail(error, errno, "keep the workspace open");
    return hand_over(container, kind == LZ_GUARD_LISTENER ? LZ_ASK_LISTENER : LZ_ASK_WORKSPACE, fd, error);
}

LzWarden lz_warden_new(const LzTerms *terms, const char *data, const LzVerdict *verdict) {
    static const int64_t alone = 1;
    /* A flood of denied calls then slows the workload down, and not the machine. */
    LzResources limits = {.cpu = {.quota = 10000, .period = 100000}, .memory.limit = 64 << 20, .pids_limit = &alone};
    return (LzWarden){
        .guard =
            {.name = "lazaret-warden", .limits = limits, .open = lz_watch_open, .serve = lz_watch_serve, .take = take},
        .terms = terms,
        .data = data,
        .verdict = verdict ? *verdict : (LzVerdict){0},
        .asked_at = g_get_monotonic_time(),
        .workspace_fd = -1,
    };
}

bool lz_warden_start(const LzContainer *container, GError **error) {
    return hand_over(container, LZ_ASK_START, -1, error);
}

static bool open_line(const LzContainer *container, LzWardenAsk kind, int *out_fd, GError **error) {
    int ends[2];
    if (!lz_fd_pair(ends, error))
        return false;
    lz_autofd int its_fd = ends[0];
    *out_fd = ends[1];
    return hand_over(container, kind, its_fd, error);
}

bool lz_warden_connect(const LzContainer *container, LzProxySocket kind, int *out_fd, GError **error) {
    static const LzWardenAsk asks[] = {[LZ_PROXY_REPORTS] = LZ_ASK_PROXY,
                                       [LZ_PROXY_SOCKETS] = LZ_ASK_SOCKETS,
                                       [LZ_PROXY_QUESTIONS] = LZ_ASK_QUESTIONS};
    return open_line(container, asks[kind], out_fd, error);
}

bool lz_warden_follow(const LzContainer *container, const LzContainer *pause, GError **error) {
    lz_autofd int fd = -1;
    return open_line(pause, LZ_ASK_LEAD, &fd, error) && hand_over(container, LZ_ASK_FOLLOW, fd, error);
}

bool lz_warden_accuse(const LzContainer *container, LzSeen seen, GError **error) {
    return hand_over(container, seen == LZ_SEEN_NAMESPACE ? LZ_ASK_COUNT_NAMESPACE : LZ_ASK_COUNT_CAPABILITIES, -1,
                     error);
}

LzContainer *lz_live_find(const char *data, const char *id, GError **error) {
    g_autofree char *link = g_build_filename(data, LZ_LIVE, id, NULL);
    g_autofree char *dir = g_file_read_link(link, NULL);
    if (!dir)
        return lz_error_set(error, ENOENT, "find '%s'", link), NULL;
    g_autofree char *root = g_path_get_dirname(dir);
    return lz_container_find(g_intern_string(root), id, error);
}
