#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "storage/storage.h"

#include <sys/file.h>

#define STAGING "staging"

int lz_staging_lock_directory(int dir_fd, const char *path, int lock) {
    lz_autofd int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat held, named;
    if (fd < 0 || flock(fd, lock) < 0 || fstat(fd, &held) < 0 || fstatat(dir_fd, path, &named, 0) < 0)
        return -1;
    errno = ENOENT;
    return lz_path_same_file(&held, &named) ? g_steal_fd(&fd) : -1;
}

/* A sweep may take a new one before we have locked it. */
bool lz_staging_open(int data_fd, LzStaging *out, GError **error) {
    if (mkdirat(data_fd, STAGING, 0700) < 0 && errno != EEXIST)
        return lz_fail(error, errno, "make '" STAGING "'");
    for (;;) {
        g_autofree char *name = lz_text_new_id();
        g_autofree char *path = g_build_filename(STAGING, name, NULL);
        if (mkdirat(data_fd, path, 0700) < 0)
            return lz_fail(error, errno, "make '%s'", path);
        int fd = lz_staging_lock_directory(data_fd, path, LOCK_EX);
        if (fd >= 0) {
            *out = (LzStaging){data_fd, fd, g_steal_pointer(&path)};
            return true;
        }
        if (errno != ENOENT)
            return lz_fail(error, errno, "lock '%s'", path);
    }
}

/* It takes an fd for each level. What cannot be removed now is left to the next sweep. */
static void remove_tree(int data_fd, const char *path) {
    lz_fd_raise_limit(NULL, NULL);
    lz_file_remove_tree(data_fd, path, NULL);
}

void lz_staging_clear(LzStaging *staging) {
    if (!staging->path)
        return;
    remove_tree(staging->data_fd, staging->path);
    lz_fd_clear(&staging->fd);
    g_clear_pointer(&staging->path, g_free);
}

void lz_staging_sweep(int data_fd) {
    g_auto(GStrv) names = lz_file_list(data_fd, STAGING, DT_DIR, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(STAGING, *name, NULL);
        lz_autofd int fd = lz_staging_lock_directory(data_fd, path, LOCK_EX | LOCK_NB);
        if (fd >= 0)
            remove_tree(data_fd, path);
    }
}
