/* Each turn of glib's loop looks at every connection. So those of idle sandboxes, which may be thousands, are put to
 * rest behind one fd. */
#include "execution/internal.h"

#include <glib-unix.h>
#include <sys/epoll.h>

static int resting_fd = -1;

LzConnection *lz_handle_connection(LzHandle *handle) {
    if (!handle->connection) {
        epoll_ctl(resting_fd, EPOLL_CTL_DEL, handle->resting_fd, NULL);
        lz_handle_connect(handle, handle->resting_fd);
    }
    return handle->connection;
}

static gboolean wake_some(int fd, GIOCondition condition, void *unused) {
    struct epoll_event events[64];
    for (int i = epoll_wait(fd, events, G_N_ELEMENTS(events), 0); i-- > 0;)
        lz_handle_connection(events[i].data.ptr);
    return G_SOURCE_CONTINUE;
}

void lz_handle_rest(LzHandle *handle) {
    if (resting_fd < 0 && (resting_fd = epoll_create1(EPOLL_CLOEXEC)) >= 0)
        g_unix_fd_add(resting_fd, G_IO_IN, wake_some, NULL);
    if (!handle->connection || (handle->resting_fd = lz_connection_detach(handle->connection)) < 0)
        return;
    handle->connection = NULL;
    if (epoll_ctl(resting_fd, EPOLL_CTL_ADD, handle->resting_fd, &(struct epoll_event){EPOLLIN, {.ptr = handle}}) < 0)
        lz_handle_connect(handle, handle->resting_fd);
}
