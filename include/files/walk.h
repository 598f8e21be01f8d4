/* The one tree walker. It holds an fd for each level, follows no link, and keeps no list of names. */
#pragma once

#include "files/report.h"

#include <sys/stat.h>

enum { LZ_MAX_DEPTH = 64 };
#define LZ_TOO_DEEP "it is nested deeper than the limit of 64 levels"

typedef struct {
    int dir_fd;
    const char *name;
    const char *path; /* The top's path, and the names below it. A top of "." adds nothing to those. */
    struct stat st;
} LzNode;

typedef enum { LZ_SKIP_UNREADABLE, LZ_SKIP_MOUNT, LZ_SKIP_TOO_DEEP } LzSkip;

typedef struct {
    /* A directory is visited before what is in it, and left afterwards. leave may be NULL. */
    bool (*visit)(void *data, const LzNode *node, GError **error);
    bool (*leave)(void *data, const LzNode *node, GError **error);

    /* In place of those. errno says why a node is unreadable. What has vanished is not mentioned. */
    bool (*skip)(void *data, const LzNode *node, LzSkip why, GError **error);
    void *data;

    unsigned max_depth;
    bool enters_mounts; /* The top may always be one. */
    mode_t needed;      /* A directory of ours that lacks these bits has them while we are in it. */
} LzWalk;

bool lz_walk(const LzWalk *walk, int dir_fd, const char *name, const char *path, GError **error);

/* Whether something with this status is mounted on an entry of the directory. */
bool lz_walk_is_mount(int dir_fd, dev_t dir_device, const struct stat *st);

/* Fails for /proc, where "self" would show a worker's memory, which is a copy of process 1's. */
bool lz_walk_check_not_proc(int fd, const char *path, GError **error);

/* The directory that holds a clean relative path, reached through no link. Returns an O_PATH fd, or -1 with errno. */
int lz_walk_open_parent(int dir_fd, const char *path);
