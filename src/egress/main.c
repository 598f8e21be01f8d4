/* lazaret-proxy: see egress/proxy.h. */
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "egress/parts.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

typedef struct {
    LzPolicy policy;
    uint64_t uid, gid;
    LzCapture capture;
} Proxy;

static bool read_orders(LzArena *arena, int argc, char **argv, Proxy *out, GError **error) {
    size_t size = 0;
    if (argc != 3 || !lz_text_unsigned(argv[1], UINT32_MAX - 1, &out->uid)
        || !lz_text_unsigned(argv[2], UINT32_MAX - 1, &out->gid))
        return lz_fail(error, 0, "this program is run by lazaret sandbox, not by hand");
    g_autofree char *text = lz_file_read_fd(STDIN_FILENO, "stdin", &size, error);
    return text && lz_policy_parse(arena, text, size, &out->policy, error);
}

static bool allow_files(GError **error) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0
        || setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) < 0)
        return lz_fail(error, errno, "raise the limit on open files");
    return files.rlim_max >= LZ_MAX_FILES
        || lz_fail(error, 0, "the hard limit on open files must be at least %d", LZ_MAX_FILES);
}

static void let_go_of_stdio(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        close(stream);
}

static bool be_dialler(const Proxy *proxy, int relay_fd, GError **error) {
    prctl(PR_SET_NAME, "lazaret-dialler");
    close(LZ_PROXY_INIT_FD);
    /* clang-format off */
    bool ready = lz_confine_drop_privileges(geteuid() == 0 ? (uid_t) proxy->uid : (uid_t) -1, (gid_t) proxy->gid, error)
        && lz_dialler_prepare(&proxy->policy.egress, relay_fd, error)
        && lz_confine_calls(true, error)
        && (lz_fd_write_all(relay_fd, "", 1) || lz_fail(error, errno, "talk to the relay"));
    /* clang-format on */
    if (ready) {
        let_go_of_stdio();
        lz_dialler_serve();
    }
    return ready;
}

static bool be_relay(Proxy *proxy, int dialler_fd, GError **error) {
    int namespaces = CLONE_NEWNET | (geteuid() == 0 ? 0 : CLONE_NEWUSER);
    char byte = 0;
    /* clang-format off */
    bool ready = (setns(LZ_PROXY_INIT_FD, namespaces) == 0 || lz_fail(error, errno, "enter the sandbox's network"))
        && lz_capture_open(&proxy->capture, error)
        && lz_relay_prepare(&proxy->policy, &proxy->capture, dialler_fd, error)
        && lz_confine_drop_privileges((uid_t) proxy->uid, (gid_t) proxy->gid, error)
        && lz_confine_calls(false, error)
        && (read(dialler_fd, &byte, 1) == 1 || lz_fail(error, 0, "the dialler did not start"))
        && (lz_fd_write_all(STDOUT_FILENO, LZ_PROXY_READY, 1) || lz_fail(error, errno, "say that we are ready"));
    /* clang-format on */
    if (ready) {
        let_go_of_stdio();
        lz_relay_serve();
    }
    return ready;
}

static bool run(Proxy *proxy, GError **error) {
    int ends[2];
    pid_t dialler = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (dialler < 0)
        return lz_fail(error, errno, "start the dialler");
    close(ends[dialler != 0]);
    if (dialler == 0)
        return be_dialler(proxy, ends[1], error);
    bool served = be_relay(proxy, ends[0], error);
    close(ends[0]);
    lz_process_reap(dialler);
    return served;
}

int main(int argc, char **argv) {
    static Proxy proxy;
    GError *error = NULL;
    (void) signal(SIGPIPE, SIG_IGN);
    if (read_orders(lz_arena_new(), argc, argv, &proxy, &error) && allow_files(&error) && run(&proxy, &error))
        _exit(0);
    dprintf(STDERR_FILENO, "%s\n", error->message);
    _exit(1);
}
