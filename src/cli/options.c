#include "cli/options.h"
#include "base/text.h"
#include "linux/self.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_PASSED_FDS = 1 << 20 };

const LzFlag lz_create_flags[] = {
    {"bundle", 'b', "DIR", "the directory with config.json (default: this one)"},
    {"pid-file", 0, "FILE", "write the process's pid here"},
    {"console-socket", 0, "PATH", "send the terminal's master to this unix socket"},
    {"pidfd-socket", 0, "PATH", "send a pidfd of the process to this unix socket"},
    {"preserve-fds", 0, "N", "pass on N more file descriptors, from 3 up"},
    {"no-pivot", 0, NULL, "use chroot, for a root on a ramdisk; this is weaker"},
    {"no-new-keyring", 0, NULL, "keep the caller's session keyring"},
    {0},
};

static bool read_count(const char *name, const char *text, unsigned *out, GError **error) {
    uint64_t count = 0;
    if (text && !lz_text_unsigned(text, MAX_PASSED_FDS, &count))
        return lz_fail(error, 0, "%s takes a number of file descriptors, not '%s'", name, text);
    *out = (unsigned) count;
    return true;
}

static bool read_rootless(const LzCall *call, bool *out, GError **error) {
    const char *when = lz_flag_text(call, "rootless");
    bool automatic = !when || g_str_equal(when, "auto");
    *out = automatic ? lz_self_is_rootless() : g_str_equal(when, "true");
    return automatic || *out || g_str_equal(when, "false")
        || lz_fail(error, 0, "--rootless takes true, false or auto, not '%s'", when);
}

bool lz_options_read(const LzCall *call, bool detach, LzOptions *out, GError **error) {
    g_autofree char *our_pid = g_strdup_printf("%d", getpid());
    bool activated = g_strcmp0(getenv("LISTEN_PID"), our_pid) == 0;
    const char *bundle = lz_flag_text(call, "bundle"), *notify_socket = getenv("NOTIFY_SOCKET");
    *out = (LzOptions){
        .detach = detach,
        .pid_file = lz_flag_text(call, "pid-file"),
        .console_socket = lz_flag_text(call, "console-socket"),
        .pidfd_socket = lz_flag_text(call, "pidfd-socket"),
        .listen_names = getenv("LISTEN_FDNAMES"),
        .no_new_keyring = lz_flag_is_on(call, "no-new-keyring"),
        .bundle = bundle ? bundle : ".",
        .notify_socket = notify_socket && *notify_socket ? notify_socket : NULL,
        .no_pivot = lz_flag_is_on(call, "no-pivot"),
        .systemd_cgroup = lz_flag_is_on(call, "systemd-cgroup"),
        .sub_cgroups = lz_flag_all(call, "cgroup"),
        .ignore_paused = lz_flag_is_on(call, "ignore-paused"),
    };
    return read_count("LISTEN_FDS", activated ? getenv("LISTEN_FDS") : NULL, &out->listen_fds, error)
        && read_count("--preserve-fds", lz_flag_text(call, "preserve-fds"), &out->preserve_fds, error)
        && read_rootless(call, &out->rootless_cgroup, error);
}
