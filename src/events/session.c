/* A session locks the byte of one empty file whose offset is in its name. So one that is killed leaves nothing. */
#include "events/session.h"
#include "base/fd.h"
#include "base/text.h"

#include <string.h>

#define LOCKS "sessions.lock"
#define PREFIX "mcp/"
enum { DIGITS = 12 };

static struct flock lock_of(const char *agent) {
    return (struct flock){.l_type = F_WRLCK, .l_start = g_ascii_strtoll(agent + strlen(PREFIX), NULL, 16), .l_len = 1};
}

const char *lz_session_begin(LzArena *arena, int data_fd, int *out_fd, GError **error) {
    g_autofree char *id = lz_text_new_id();
    const char *agent = lz_arena_printf(arena, PREFIX "%.*s", DIGITS, id);
    struct flock lock = lock_of(agent);
    lz_autofd int fd = openat(data_fd, LOCKS, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) < 0) {
        lz_error_set(error, errno, "lock '" LOCKS "' in the data directory");
        return NULL;
    }
    *out_fd = g_steal_fd(&fd);
    return agent;
}

bool lz_session_has_ended(int data_fd, const char *agent) {
    if (!g_str_has_prefix(agent, PREFIX))
        return false;
    struct flock lock = lock_of(agent);
    lz_autofd int fd = openat(data_fd, LOCKS, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}
