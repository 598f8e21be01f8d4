/* Usage: confinement HOST_NAMESPACES
 *
 * Prints what confines this process, in words that are the same for any two containers of one config.
 * HOST_NAMESPACES holds the host's links, such as "net:[4026531840]". */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void show_line(const char *path, char *line) {
    static const char status_keys[] = " Umask Uid Gid Groups SigBlk SigIgn CapInh CapPrm CapEff CapBnd CapAmb"
                                      " NoNewPrivs Seccomp ";
    char key[64], point[256], flags[256], peers[64];
    if (strstr(path, "/mountinfo")) {
        if (sscanf(line, "%*s %*s %*s %*s %255s %255s %63[^:- ]", point, flags, peers) == 3)
            printf("mount %s %s %s\n", point, flags, peers);
        else
            printf("mount %s %s\n", point, flags);
    } else if (strstr(path, "/status")) {
        snprintf(key, sizeof key, " %.*s ", (int) strcspn(line, ":"), line);
        if (strstr(status_keys, key))
            fputs(line, stdout);
    } else {
        printf("%s: %s", strrchr(path, '/') + 1, line);
    }
}

static void show_file(const char *path, const char *unused) {
    (void) unused;
    char line[4096];
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    while (fgets(line, sizeof line, file))
        show_line(path, line);
    fclose(file);
}

static void show_namespace(const char *path, const char *hosts) {
    char link[64] = "";
    if (readlink(path, link, sizeof link - 1) > 0)
        printf("namespace %s %s\n", strrchr(path, '/') + 1, strstr(hosts, link) ? "host" : "own");
}

static void show_name(const char *path, const char *unused) {
    (void) unused;
    puts(path);
}

static void each(const char *pattern, void (*show)(const char *, const char *), const char *detail) {
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        show(found.gl_pathv[i], detail);
    globfree(&found);
}

int main(int argc, char **argv) {
    each("/proc/self/fd/*", show_name, NULL);
    each("/*", show_name, NULL);
    each("/proc/self/{status,limits,cgroup,mountinfo,oom_score_adj,uid_map,gid_map}", show_file, NULL);
    each("/proc/sys/{kernel/hostname,net/ipv4/ip_default_ttl}", show_file, NULL);
    each("/sys/fs/cgroup/{,*/}{memory.limit_in_bytes,memory.max,memory.memsw.limit_in_bytes,memory.swap.max,pids.max,"
         "cpu.cfs_quota_us,cpu.max,devices.list}",
         show_file, NULL);
    each("/proc/self/ns/*", show_namespace, argc > 1 ? argv[1] : "");
    printf("session leader %d\n", getsid(0) == getpid());
    printf("device %d\n", open("/dev/denied", O_RDONLY | O_CLOEXEC) < 0 ? errno : 0);
    printf("munlockall %d\n", munlockall() < 0 ? errno : 0);
    return 0;
}
