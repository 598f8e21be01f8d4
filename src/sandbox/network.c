#include "sandbox/network.h"
#include "base/fd.h"
#include "linux/namespaces.h"
#include "linux/self.h"
#include "sandbox/browsers.h"
#include "sandbox/provide.h"
#include "sandbox/proxy.h"
#include "warden/warden.h"

#include <sys/stat.h>

#define RESOLV_CONF "resolv.conf"

/* Just above the ids that sandboxes get by default. The kernel has limits for each user, so proxies spread over many.
 */
enum { FIRST_PROXY_ID = 1900065536, PROXY_IDS = 65536 };

/* A pod has one even with nothing allowed, so that its operator hears of what it tries. */
static bool has_proxy(const LzWiring *wiring) {
    return wiring->terms->egress && (lz_policy_may_connect(&wiring->terms->policy) || wiring->pod->namespace);
}

/* With search domains, a client would take the first of them that resolves, and here every name does. */
bool lz_network_prepare(const LzContainer *container, const LzWiring *wiring, LzConfig *config, GError **error) {
    static const LzFile resolv_conf = {"/etc/" RESOLV_CONF, LZ_PROXY_RESOLV_CONF, LZ_FILE_TEXT};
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

static bool start_wired(LzContainer *container, const LzWiring *wiring, GError **error) {
    uint32_t id = lz_self_is_rootless() ? 0 : FIRST_PROXY_ID + g_str_hash(container->id) % PROXY_IDS;
    const char *cluster = wiring->places->cluster;
    bool has_cluster = wiring->pod->namespace && (!g_str_equal(cluster, LZ_CLUSTER) || access(cluster, F_OK) == 0);
    const LzPolicy *policy = &wiring->terms->policy;
    LzProxyOrders orders = {id, id, true, wiring->pod->namespace, has_cluster ? cluster : NULL, 0};
    g_auto(LzProxyStart) start = {policy, orders, &container->state.cgroup, LZ_NO_PROXY_FDS};
    LzProxy proxy = {.said_fd = -1};
    bool spawned = lz_warden_connect(container, LZ_PROXY_REPORTS, &start.reports_fd, error)
        && lz_warden_connect(container, LZ_PROXY_SOCKETS, &start.sockets_fd, error)
        && (!policy->egress.asks || lz_warden_connect(container, LZ_PROXY_QUESTIONS, &start.questions_fd, error))
        && lz_proxy_spawn(container, &start, &proxy, error);
    if (!spawned) {
        lz_fd_clear(&proxy.said_fd);
        return false;
    }
    lz_proxy_let_in(&proxy);
    return lz_proxy_await_ready(&proxy, error);
}

bool lz_network_confine(LzContainer *container, const LzWiring *wiring, GError **error) {
    const LzContainer *pause = wiring->pause;
    if (pause && pause->pidfd >= 0 && lz_namespaces_share_network(pause->state.init.pid, container->state.init.pid))
        return !wiring->terms->egress || lz_warden_follow(container, pause, error) || lz_wrap(error, "egress");
    return (check_unshared(container, error)
            && (has_proxy(wiring) ? start_wired(container, wiring, error) : lz_proxy_load_rules(container, error)))
        || lz_wrap(error, "egress");
}
