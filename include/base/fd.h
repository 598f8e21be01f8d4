/* An fd has one owner and is born O_CLOEXEC. Arguments are borrowed; out_ parameters are handed over on success. */
#pragma once

#include "base/error.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Closes *fd if it is open, keeping errno. */
void lz_fd_clear(int *fd);
#define lz_autofd __attribute__((cleanup(lz_fd_clear)))

/* An array of fds, which it closes when it is freed. */
GArray *lz_fd_array_new(void);

/* Closes every fd from first up, but for those in keep (where -1 is ignored). */
bool lz_fd_close_others(int first, const int *keep, size_t count, GError **error);

/* Up to the hard one. out_before may be NULL. */
bool lz_fd_raise_limit(struct rlimit *out_before, GError **error);

/* The four below set errno, as system calls do. */
bool lz_fd_write_all(int fd, const void *data, size_t size);

/* Sends one message on a unix socket, with fd attached unless it is -1. */
bool lz_fd_send(int socket_fd, const void *data, size_t size, int fd);

/* Takes one such message. *out_fd is -1 if it had none. */
ssize_t lz_fd_receive(int socket_fd, void *data, size_t size, int *out_fd);

/* Returns a memory file that holds text, positioned at its start, or -1. */
int lz_fd_from_text(const char *text);

/* Listens on a new socket for messages in a directory, without blocking. */
bool lz_fd_listen(int dir_fd, const char *name, int *out_fd, GError **error);

/* Connects to the unix socket at path, which may be of any length, or start with "@" for an abstract one. */
bool lz_fd_connect(const char *path, int type, int *out_fd, GError **error);

/* Connects to a stream socket, and sends text with fd attached. */
bool lz_fd_deliver(const char *path, const char *text, int fd, GError **error);

/* Two connected sockets that keep the bounds of messages. */
bool lz_fd_pair(int ends[2], GError **error);

/* Two that carry a stream. */
bool lz_fd_stream_pair(int *out_ours, int *out_theirs, GError **error);
