/* Starts gVisor, tells it how much memory there is, and spares it two waits. */
#include "init/init.h"
#include "linux/account.h"

#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HIGH_FD = 511 };

static bool write_file(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) > 0;
}

/* A rootless runsc would do just this, and then start all over. */
static bool become_root_of_a_namespace(void) {
    char uids[32], gids[32];
    snprintf(uids, sizeof uids, "0 %u 1", getuid());
    snprintf(gids, sizeof gids, "0 %u 1", getgid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_file("/proc/self/setgroups", "deny")
        && write_file("/proc/self/uid_map", uids) && write_file("/proc/self/gid_map", gids);
}

/* A sandbox with several users has a root, and all of its ids are mapped again. Only a process outside may do that. */
static bool map_all_ids(pid_t engine, int fd) {
    char uids[32], gids[32], map[32];
    snprintf(uids, sizeof uids, "/proc/%d/uid_map", engine);
    snprintf(gids, sizeof gids, "/proc/%d/gid_map", engine);
    snprintf(map, sizeof map, "0 0 %d", LZ_ACCOUNT_IDS);
    return read(fd, &(char){0}, 1) == 1 && write_file(uids, map) && write_file(gids, map) && write(fd, "", 1) == 1;
}

static bool have_all_ids_mapped(int fd) {
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write(fd, "", 1) == 1 && read(fd, &(char){0}, 1) == 1;
}

/* runsc gives its guest the total that it reads there. It also mounts a /proc, which the kernel allows only while one
 * with nothing covered is in view. */
static bool cover_meminfo(void) {
    return mount("/proc", LZ_INIT_WHOLE_PROC, NULL, MS_BIND | MS_REC, NULL) == 0
        && mount(LZ_INIT_MEMINFO, "/proc/meminfo", NULL, MS_BIND, NULL) == 0;
}

/* To grow its table of fds, a process with threads waits for RCU. One that inherits a high fd starts with a large
 * table. This is a pipe with no writer, and so leads nowhere. */
static void hold_high_fd(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) == 0)
        dup2(ends[0], HIGH_FD);
}

/* Returns what failed. */
static const char *become_engine(char **command, int parent_fd) {
    if (!(getuid() == 0 ? have_all_ids_mapped(parent_fd) : become_root_of_a_namespace()))
        return "make a user namespace for gVisor";
    if (!cover_meminfo())
        return "show gVisor its memory limit";
    hold_high_fd();
    execv(*command, command);
    return *command;
}

/* Process 1 stays in the sandbox's own namespaces, which the proxy enters through it. */
int lz_init_run_engine(char **command) {
    int ends[2];
    pid_t engine = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork(), ended = 0;
    if (engine <= 0) {
        perror(engine < 0 ? "fork" : become_engine(command, ends[1]));
        return 1;
    }
    close(ends[1]);
    if (getuid() == 0 && !map_all_ids(engine, ends[0])) {
        perror("map the ids for gVisor");
        return 1;
    }
    while (ended >= 0 && ended != engine)
        ended = wait(NULL);
    return 1;
}
