/* How an owner makes its sandbox. lz_owner_make(), at the end, is the whole story. */
#include "base/process.h"
#include "linux/self.h"
#include "policy/calls.h"
#include "policy/tiers.h"
#include "sandbox/browsers.h"
#include "sandbox/layout.h"
#include "sandbox/network.h"
#include "sandbox/terms.h"
#include "warden/announce.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { BOOT_SECONDS = 120, DYING_MS = 100 };

/* After the policy, which leaves a container only the devices that all have. */
static bool add_device(LzArena *arena, const char *path, LzConfig *config, GError **error) {
    struct stat st;
    if (stat(path, &st) < 0)
        return lz_fail(error, errno, "look at '%s'", path);
    LzDevice node = {.path = path, .type = S_IFCHR, .major = major(st.st_rdev), .minor = minor(st.st_rdev)};
    LzDeviceRule rule = {.allow = true,
                         .type = 'c',
                         .major = major(st.st_rdev),
                         .minor = minor(st.st_rdev),
                         .access = LZ_DEVICE_READ | LZ_DEVICE_WRITE};
    lz_list_append(arena, config->devices, node);
    lz_list_append(arena, config->resources.devices, rule);
    return true;
}

static bool create(LzOwner *owner, const int stdio[LZ_STREAMS], GError **error) {
    LzContainer *container = owner->container;
    LzExtras extras = {0};
    LzAttachment init;
    LzOptions options = owner->options;
    options.bundle = owner->job->root;
    options.detach = true;
    options.stdio = stdio;
    options.userns_fd = geteuid() == 0 ? NULL : &owner->workspace.userns_fd;
    /* Java believes no limit unless cpuset is there too. */
    options.controllers = LZ_STRINGS("cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids");
    options.rootless_cgroup = lz_self_is_rootless();
    options.systemd_cgroup = lz_cgroup_belongs_to_systemd();
    if (g_mkdir_with_parents(options.bundle, 0700) < 0)
        return lz_fail(error, errno, "make the state directory '%s' (see 'lazaret doctor')", options.bundle);
    const char *text = lz_layout_describe(owner, options.systemd_cgroup, &extras, error);
    LzBundle *bundle = text ? lz_bundle_read(container, &options, text, error) : NULL;
    if (!bundle)
        return false;
    bundle->config.extras = extras;
    if (lz_policy_may_connect(&owner->job->policy))
        lz_browsers_add_files(container->arena, lz_tier_has_guest(owner->job->policy.tier) ? LZ_GUEST : "",
                              &bundle->config);
    if (!lz_terms_apply(container->arena, &owner->terms, &bundle->config, error)
        || (owner->engine.device && !add_device(container->arena, owner->engine.device, &bundle->config, error)))
        return lz_wrap(error, "make the sandbox");
    if (!owner->delegates)
        lz_calls_add_inits_filter(container->arena, &bundle->config.extras);
    mode_t callers_umask = umask(022);
    owner->created = lz_runtime_create(container, bundle, &options, &init, error);
    umask(callers_umask);
    owner->workspace.fd = owner->warden.workspace_fd;
    return owner->created || lz_wrap(error, "make the sandbox");
}

/* What an engine prints goes to log_fd, so that it cannot be taken for a status. */
static bool start_init(LzOwner *owner, int log_fd, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lz_fail(error, errno, "make a socket pair");
    owner->init_fd = ends[0];
    log_fd = log_fd >= 0 ? log_fd : ends[1];
    bool created = create(owner, (int[]){ends[1], log_fd, log_fd}, error);
    close(ends[1]);
    if (created)
        lz_announce(owner->container, &owner->terms, owner->job->data);
    return created && lz_runtime_start(owner->container, NULL, NULL, error);
}

/* The manager's first errand may be waiting already. From "sandbox run", whatever comes now is a cancellation. */
static bool await_init(LzOwner *owner, int log_fd, GError **error) {
    char said[LZ_HINT_SIZE / 2] = "";
    struct pollfd entries[] = {{owner->init_fd, POLLIN, 0},
                               {owner->order->caller_fd, owner->job->command.count ? POLLIN : POLLRDHUP, 0}};
    int count = poll(entries, owner->job->policy.tier ? 2 : 1, BOOT_SECONDS * 1000);
    ssize_t size = entries->revents ? read(owner->init_fd, said, sizeof said - 1) : 0;
    if (size == 1 && !*said)
        return true;
    if (!lz_tier_has_guest(owner->job->policy.tier) && entries->revents)
        return lz_fail(error, 0, "lazaret-init did not start; does the seccomp profile allow its calls?");
    owner->ending.reason = entries[1].revents ? LZ_REASON_CANCELLED : LZ_REASON_NONE;
    size = size > 0 ? size : pread(log_fd, said, sizeof said - 1, 0);
    return lz_fail(error, 0, "tier '%s': %s did not start: %s", owner->verdict.tier, owner->engine.source,
                   count == 0     ? "it took too long"
                       : size > 0 ? g_strstrip(g_strdelimit(said, "\n", ' '))
                                  : "it ended, and said nothing");
}

/* An engine that fails at once takes the sandbox from under the proxy, and is then the cause to name. */
static bool start_proxy(LzOwner *owner, int log_fd, GError **error) {
    GError *cause = NULL;
    if (lz_network_start_proxy(owner->container, &owner->job->policy, &owner->workspace.lease, &owner->proxy, error))
        return true;
    if (lz_process_await(owner->container->pidfd, DYING_MS) && !await_init(owner, log_fd, &cause)) {
        g_clear_error(error);
        g_propagate_error(error, cause);
    }
    return false;
}

static bool hire_warden(LzOwner *owner, GError **error) {
    LzArena *arena = owner->container->arena;
    if (!lz_terms_settle(&owner->job->policy, LZ_FOR_SANDBOX, &owner->terms, error))
        return false;
    if (owner->job->policy.approval)
        owner->terms.data = lz_arena_keep(arena, g_canonicalize_filename(owner->job->data, NULL));
    owner->verdict.enforced = lz_terms_enforced(arena, &owner->terms, true);
    owner->warden = lz_warden_new(&owner->terms, owner->job->data, &owner->verdict);
    owner->warden.owner = getpid();
    owner->warden.guard.record = lz_terms_format(arena, &owner->terms);
    owner->options.guard = &owner->warden.guard;
    return true;
}

static bool watch_children(LzOwner *owner, GError **error) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    return (sigprocmask(SIG_BLOCK, &children, NULL) == 0
            && (owner->children_fd = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC)) >= 0)
        || lz_fail(error, errno, "watch for children");
}

bool lz_owner_make(LzOwner *owner, GError **error) {
    const LzJob *job = owner->job;
    lz_autofd int log_fd = lz_tier_has_guest(job->policy.tier) ? memfd_create("log", MFD_CLOEXEC) : -1;
    if (log_fd >= 0)
        fcntl(log_fd, F_SETFL, O_APPEND);
    /* clang-format off */
    return (setsid() >= 0 || lz_fail(error, errno, "start a session"))
        && watch_children(owner, error)
        && lz_engine_plan(&owner->engine, error)
        && hire_warden(owner, error)
        && lz_lease_take(job->data, job->root, owner->order->id, &owner->workspace.lease, error)
        && start_init(owner, log_fd, error)
        && lz_files_adopt(&owner->workspace, error)
        && start_proxy(owner, log_fd, error)
        && await_init(owner, log_fd, error);
    /* clang-format on */
}
