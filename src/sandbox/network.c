#include "sandbox/network.h"
#include "base/file.h"
#include "base/process.h"
#include "egress/proxy.h"
#include "linux/namespaces.h"
#include "linux/self.h"
#include "sandbox/browsers.h"
#include "sandbox/provide.h"
#include "warden/warden.h"

#include <string.h>
#include <sys/stat.h>

#define RESOLV_CONF "resolv.conf"

/* Just above the ids that sandboxes get by default. The kernel has limits for each user, so proxies spread over many.
 */
enum { FIRST_PROXY_ID = 1900065536, PROXY_IDS = 65536 };

static LzStrings build_argv(LzArena *arena, const LzProxyOrders *orders, GError **error) {
    const char *program = lz_arena_keep(arena, lz_self_sibling("lazaret-proxy", error));
    LzStrings argv = {0};
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_number(writer, "uid", orders->uid);
    lz_writer_number(writer, "gid", orders->gid);
    lz_writer_bool(writer, "wired", orders->wired);
    lz_writer_string(writer, "namespace", orders->namespace);
    lz_writer_string(writer, "cluster", orders->cluster);
    lz_writer_number(writer, "close", (uint64_t) orders->close);
    lz_writer_object_end(writer);
    lz_list_append(arena, argv, program);
    lz_list_append(arena, argv, lz_arena_keep(arena, lz_writer_finish(writer)));
    return program ? argv : (LzStrings){0};
}

static bool await_ready(int fd, GError **error) {
    g_autofree char *said = lz_file_read_fd(fd, "its output", NULL, error);
    return said
        && (g_str_equal(said, LZ_PROXY_READY)
            || lz_fail(error, 0, "%.*s", (int) (*said ? strcspn(said, "\n") : 64),
                       *said ? said : "it ended before it was ready"));
}

static bool start(LzContainer *container, const LzPolicy *policy, const LzProxyOrders *orders, pid_t *out_pid,
                  GError **error) {
    int output[2];
    g_autofree char *text = lz_policy_format(policy);
    LzStrings argv = build_argv(container->arena, orders, error);
    lz_autofd int policy_fd = lz_fd_from_text(text);
    lz_autofd int reports_fd = -1;
    lz_autofd int sockets_fd = -1;
    lz_autofd int questions_fd = -1;
    if (!argv.count || !lz_warden_connect(container, LZ_PROXY_REPORTS, &reports_fd, error)
        || (orders->wired && !lz_warden_connect(container, LZ_PROXY_SOCKETS, &sockets_fd, error))
        || (policy->egress.asks && !lz_warden_connect(container, LZ_PROXY_QUESTIONS, &questions_fd, error)))
        return false;
    if (policy_fd < 0 || pipe2(output, O_CLOEXEC) < 0)
        return lz_fail(error, errno, "make its files");
    lz_autofd int said_fd = output[0];
    const int fds[LZ_PROXY_FDS] = {policy_fd,
                                   output[1],
                                   output[1],
                                   reports_fd,
                                   container->pidfd,
                                   orders->wired ? sockets_fd : policy_fd,
                                   policy->egress.asks ? questions_fd : policy_fd};
    bool started = lz_runtime_assist(container, argv, fds, LZ_PROXY_FDS, out_pid, error);
    close(output[1]);
    return started && await_ready(said_fd, error);
}

/* An ordinary user can take the leased ids only in the sandbox's user namespace. */
bool lz_network_start_proxy(LzContainer *container, const LzPolicy *policy, const LzLease *lease, pid_t *out_pid,
                            GError **error) {
    LzProxyOrders orders = {.uid = geteuid() == 0 ? lease->uid : LZ_SANDBOX_ID,
                            .gid = geteuid() == 0 ? lease->gid : LZ_SANDBOX_ID};
    return !lz_policy_may_connect(policy) || start(container, policy, &orders, out_pid, error)
        || lz_wrap(error, "egress: start lazaret-proxy");
}

/* A pod has one even with nothing allowed, so that its operator hears of what it tries. */
static bool has_proxy(const LzWiring *wiring) {
    return wiring->terms->egress && (lz_policy_may_connect(&wiring->terms->policy) || wiring->pod->namespace);
}

/* With search domains, a client would take the first of them that resolves, and here every name does. */
bool lz_network_prepare(const LzContainer *container, const LzWiring *wiring, LzConfig *config, GError **error) {
    static const LzFile resolv_conf = {"/etc/" RESOLV_CONF, LZ_PROXY_RESOLV_CONF, false};
    LzMount mount;
    if (!has_proxy(wiring) || wiring->pod->is_pause)
        return true;
    umask(022);
    if (!lz_provide_file(container->arena, wiring->places->data, RESOLV_CONF, &resolv_conf, &mount, error))
        return false;
    lz_list_append(container->arena, config->mounts, mount);
    return !lz_policy_may_connect(&wiring->terms->policy)
        || lz_browsers_add_mounts(container->arena, wiring->places->data, container->state.rootfs, config, error);
}

static bool check_unshared(const LzContainer *container, GError **error) {
    const LzNamespace *network = lz_config_namespace(container->config, CLONE_NEWNET);
    pid_t other = 0;
    if (network->path && !lz_namespaces_find_neighbour(container->state.init.pid, &other, error))
        return false;
    return !other
        || lz_fail(error, 0, "the network namespace '%s' is shared with process %d, which the rules would bind too",
                   network->path, other);
}

static bool load_rules_only(LzContainer *container, GError **error) {
    LzStrings argv = build_argv(container->arena, &(LzProxyOrders){.close = container->state.init.pid}, error);
    return argv.count
        && lz_process_run(&(LzProgram){argv.items[0], argv.items, .env = (const char *[]){NULL}}, NULL, error);
}

static bool start_wired(LzContainer *container, const LzWiring *wiring, GError **error) {
    uint32_t id = lz_self_is_rootless() ? 0 : FIRST_PROXY_ID + g_str_hash(container->id) % PROXY_IDS;
    const char *cluster = wiring->places->cluster;
    bool has_cluster = wiring->pod->namespace && (!g_str_equal(cluster, LZ_CLUSTER) || access(cluster, F_OK) == 0);
    LzProxyOrders orders = {id, id, true, wiring->pod->namespace, has_cluster ? cluster : NULL, 0};
    pid_t pid = 0;
    return start(container, &wiring->terms->policy, &orders, &pid, error);
}

bool lz_network_confine(LzContainer *container, const LzWiring *wiring, GError **error) {
    const LzContainer *pause = wiring->pause;
    if (pause && pause->pidfd >= 0 && lz_namespaces_share_network(pause->state.init.pid, container->state.init.pid))
        return !wiring->terms->egress || lz_warden_follow(container, pause, error) || lz_wrap(error, "egress");
    return (check_unshared(container, error)
            && (has_proxy(wiring) ? start_wired(container, wiring, error) : load_rules_only(container, error)))
        || lz_wrap(error, "egress");
}
