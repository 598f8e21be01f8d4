#include "base/fd.h"
#include "protocol/stream.h"

#include <glib-unix.h>
#include <sys/socket.h>

enum { USUAL_PIPE = 64 << 10 };

/* One direction. Its bytes wait in a pipe, and are never copied. */
typedef struct {
    LzPump *pump;
    int from_fd, to_fd, pipe[2];
    size_t waiting;
    bool is_wide;
    GIOCondition awaited;
    guint watch; /* 0 once it has ended. */
} Flow;

struct LzPump {
    Flow in, out;
    void (*on_end)(void *data);
    void *data;
    bool ends_with_output;
};

static gboolean on_ready(int fd, GIOCondition condition, void *data);

static void await_next(Flow *flow) {
    GIOCondition next = flow->waiting ? G_IO_OUT : G_IO_IN;
    if (flow->watch && next == flow->awaited)
        return;
    g_clear_handle_id(&flow->watch, g_source_remove);
    flow->awaited = next;
    flow->watch = g_unix_fd_add(flow->waiting ? flow->to_fd : flow->from_fd, next, on_ready, flow);
}

static void end(Flow *flow) {
    g_clear_handle_id(&flow->watch, g_source_remove);
    shutdown(flow->to_fd, SHUT_WR);
    if (!flow->pump->out.watch && (!flow->pump->in.watch || flow->pump->ends_with_output))
        flow->pump->on_end(flow->pump->data);
}

/* For one that carries bulk. TCP's buffer grows by itself. */
static void widen(Flow *flow) {
    int domain = 0;
    flow->is_wide = true;
    fcntl(flow->pipe[0], F_SETPIPE_SZ, LZ_WINDOW);
    if (getsockopt(flow->to_fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) == 0 && domain == AF_UNIX)
        setsockopt(flow->to_fd, SOL_SOCKET, SO_SNDBUF, &(int){LZ_WINDOW}, sizeof(int));
}

/* splice() gets no further than the mark of an urgent byte. The pipe is empty, and so takes a page. */
static ssize_t copy_some(const Flow *flow) {
    char page[4096];
    ssize_t size = recv(flow->from_fd, page, sizeof page, MSG_DONTWAIT);
    return size > 0 ? write(flow->pipe[1], page, (size_t) size) : size;
}

/* False at the end. */
static bool fill(Flow *flow) {
    ssize_t size = splice(flow->from_fd, NULL, flow->pipe[1], NULL, LZ_WINDOW, SPLICE_F_NONBLOCK);
    if (size <= 0)
        size = copy_some(flow);
    flow->waiting = (size_t) MAX(size, 0);
    if (size >= USUAL_PIPE / 2 && !flow->is_wide)
        widen(flow);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

static bool drain(Flow *flow) {
    ssize_t size = flow->waiting ? splice(flow->pipe[0], NULL, flow->to_fd, NULL, flow->waiting, SPLICE_F_NONBLOCK) : 0;
    flow->waiting -= (size_t) MAX(size, 0);
    return size >= 0 || errno == EAGAIN;
}

static gboolean on_ready(int fd, GIOCondition condition, void *data) {
    Flow *flow = data;
    if ((flow->waiting || fill(flow)) && drain(flow))
        await_next(flow);
    else
        end(flow);
    return G_SOURCE_CONTINUE;
}

LzPump *lz_pump_new(int outer_fd, int inner_fd, LzBytes early, void (*on_end)(void *data), void *data) {
    LzPump *pump = g_new(LzPump, 1);
    *pump = (LzPump){{pump, outer_fd, inner_fd, .pipe = {-1, -1}},
                     {pump, inner_fd, outer_fd, .pipe = {-1, -1}},
                     on_end,
                     .data = data};
    for (Flow **flow = (Flow *[]){&pump->in, &pump->out, NULL}; *flow; flow++) {
        (*flow)->waiting = *flow == &pump->out ? early.size : 0;
        if (pipe2((*flow)->pipe, O_CLOEXEC | O_NONBLOCK) < 0 || fcntl((*flow)->from_fd, F_SETFL, O_NONBLOCK) < 0
            || !lz_fd_write_all((*flow)->pipe[1], early.data, (*flow)->waiting)) {
            lz_pump_free(pump);
            return NULL;
        }
        await_next(*flow);
    }
    return pump;
}

void lz_pump_end_with_output(LzPump *pump) {
    pump->ends_with_output = true;
}

void lz_pump_stop_input(LzPump *pump) {
    if (pump->in.watch)
        end(&pump->in);
}

void lz_pump_free(LzPump *pump) {
    for (Flow **flow = (Flow *[]){&pump->in, &pump->out, NULL}; *flow; flow++) {
        g_clear_handle_id(&(*flow)->watch, g_source_remove);
        lz_fd_clear(&(*flow)->from_fd);
        lz_fd_clear(&(*flow)->pipe[0]);
        lz_fd_clear(&(*flow)->pipe[1]);
    }
    g_free(pump);
}
