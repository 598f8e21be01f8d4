/* Without egress rules there is no proxy to tell what a workload tries. But its network namespace counts each packet
 * for which it has no route, and that is every one that is not for loopback. */
#include "base/file.h"
#include "warden/private.h"

#include <stdlib.h>
#include <string.h>

/* A line of names, and a line of values. */
static uint64_t find_ipv4_count(const char *snmp) {
    g_auto(GStrv) lines = g_strsplit(snmp, "\n", 3);
    if (g_strv_length(lines) < 2)
        return 0;
    g_auto(GStrv) names = g_strsplit(lines[0], " ", -1);
    g_auto(GStrv) values = g_strsplit(lines[1], " ", -1);
    for (size_t i = 0; names[i] && values[i]; i++)
        if (g_str_equal(names[i], "OutNoRoutes"))
            return strtoull(values[i], NULL, 10);
    return 0;
}

static uint64_t find_ipv6_count(const char *snmp) {
    static const char name[] = "Ip6OutNoRoutes";
    const char *line = strstr(snmp, name);
    return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

static const struct {
    const char *file;
    uint64_t (*find_count)(const char *text);
} families[LZ_IP_FAMILIES] = {{"snmp", find_ipv4_count}, {"snmp6", find_ipv6_count}};

/* The open files keep the namespace, and so can be read when every process is dead. */
void lz_watch_open_network_counters(LzWatch *watch) {
    if (watch->policy->tier != LZ_TIER_PROCESS || lz_policy_may_connect(watch->policy) || watch->own->verdict.namespace)
        return;
    for (size_t i = 0; i < LZ_IP_FAMILIES; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", watch->container->state.init.pid, families[i].file);
        lz_fd_clear(&watch->closed_network.fds[i]);
        watch->closed_network.fds[i] = open(path, O_RDONLY | O_CLOEXEC);
    }
}

bool lz_watch_has_new_unrouted(LzWatch *watch) {
    LzClosedNetwork *network = &watch->closed_network;
    uint64_t unrouted = 0;
    for (size_t i = 0; i < LZ_IP_FAMILIES; i++) {
        if (network->fds[i] < 0 || lseek(network->fds[i], 0, SEEK_SET) != 0)
            continue;
        g_autofree char *text = lz_file_read_fd(network->fds[i], "", NULL, NULL);
        unrouted += text ? families[i].find_count(text) : 0;
    }
    bool has_grown = unrouted > network->unrouted;
    network->unrouted = MAX(network->unrouted, unrouted);
    return has_grown;
}

void lz_watch_read_network_counters(LzWatch *watch) {
    if (!lz_watch_has_new_unrouted(watch))
        return;
    g_autoptr(GPtrArray) runs = lz_watch_find_suspects(watch, LZ_IF_BUSY);
    for (guint i = 0; i < runs->len; i++)
        lz_run_at(runs, i)->tried_closed_network = true;
}
