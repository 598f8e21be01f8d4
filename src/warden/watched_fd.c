#include "base/fd.h"
#include "warden/private.h"

void lz_watched_fd_open(LzWatchedFd *source, LzWatch *watch, int fd, GUnixFDSourceFunc ready) {
    lz_watched_fd_close(source);
    *source = (LzWatchedFd){fd, g_unix_fd_add(fd, G_IO_IN, ready, source), watch};
}

void lz_watched_fd_close(LzWatchedFd *source) {
    g_clear_handle_id(&source->id, g_source_remove);
    lz_fd_clear(&source->fd);
}

static void free_source(void *source) {
    lz_watched_fd_close(source);
    g_free(source);
}

GPtrArray *lz_sources_new(void) {
    return g_ptr_array_new_with_free_func(free_source);
}

void lz_sources_add(GPtrArray *sources, LzWatch *watch, int fd, GUnixFDSourceFunc ready) {
    LzWatchedFd *source = g_new(LzWatchedFd, 1);
    *source = (LzWatchedFd){.fd = -1};
    lz_watched_fd_open(source, watch, fd, ready);
    g_ptr_array_add(sources, source);
}
