/* Moves interfaces over netlink. A move drops an interface's addresses and takes it down, so those are done again. */
#include "base/fd.h"
#include "linux/network.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum { REPLY_SIZE = 32768, MAX_TEMPLATE_NUMBER = 1024 };

typedef struct {
    struct nlmsghdr header;
    char payload[256];
} Request;

static Request new_request(uint16_t type, int flags, const void *body, size_t size) {
    Request request = {.header = {.nlmsg_len = (uint32_t) NLMSG_LENGTH(size),
                                  .nlmsg_type = type,
                                  .nlmsg_flags = (uint16_t) (NLM_F_REQUEST | flags)}};
    memcpy(request.payload, body, size);
    return request;
}

static void add_attribute(Request *request, uint16_t type, const void *value, size_t size) {
    struct rtattr attribute = {(uint16_t) RTA_LENGTH(size), type};
    char *end = request->payload + request->header.nlmsg_len - sizeof request->header;
    g_assert(request->header.nlmsg_len + RTA_SPACE(size) <= sizeof *request);
    memcpy(mempcpy(end, &attribute, sizeof attribute), value, size);
    request->header.nlmsg_len += (uint32_t) RTA_SPACE(size);
}

/* Adds a copy of each message of the reply to parts, which may be NULL. Sets errno. */
static bool exchange(int fd, const Request *request, GPtrArray *parts) {
    g_autofree struct nlmsghdr *buffer = g_malloc(REPLY_SIZE);
    if (send(fd, request, request->header.nlmsg_len, 0) < 0)
        return false;
    for (ssize_t size = 0; (size = recv(fd, buffer, REPLY_SIZE, 0)) > 0;)
        for (struct nlmsghdr *part = buffer; NLMSG_OK(part, size); part = NLMSG_NEXT(part, size)) {
            if (part->nlmsg_type == NLMSG_ERROR || part->nlmsg_type == NLMSG_DONE)
                return (errno = -*(int *) NLMSG_DATA(part)) == 0;
            if (parts)
                g_ptr_array_add(parts, g_memdup2(part, part->nlmsg_len));
        }
    return false;
}

/* Returns 0 if there is none of that name. */
static int find_index(int fd, const char *name) {
    struct ifreq request = {0};
    errno = ENODEV;
    return g_strlcpy(request.ifr_name, name, IFNAMSIZ) < IFNAMSIZ && ioctl(fd, SIOCGIFINDEX, &request) == 0
        ? request.ifr_ifindex
        : 0;
}

/* A name that ends in "%d" takes the first number that is free. */
static char *choose_name(int inner_fd, const char *wanted, char **chosen, GError **error) {
    bool numbered = g_str_has_suffix(wanted, "%d");
    for (int number = 0; number < (numbered ? MAX_TEMPLATE_NUMBER : 1); number++) {
        g_autofree char *name =
            numbered ? g_strdup_printf("%.*s%d", (int) strlen(wanted) - 2, wanted, number) : g_strdup(wanted);
        if (strlen(name) >= IFNAMSIZ || name[strcspn(name, "/:% \t\n")]) {
            lz_error_set(error, 0, "'%s' is not a valid name for an interface", wanted);
            return NULL;
        }
        if (!find_index(inner_fd, name) && !g_strv_contains((const char *const *) chosen, name))
            return g_steal_pointer(&name);
    }
    lz_error_set(error, 0, "the container already has an interface '%s'", wanted);
    return NULL;
}

static bool restore_address(int inner_fd, const struct nlmsghdr *old, int old_index, int new_index) {
    struct ifaddrmsg address = *(const struct ifaddrmsg *) NLMSG_DATA(old);
    if ((int) address.ifa_index != old_index || address.ifa_scope != RT_SCOPE_UNIVERSE
        || !(address.ifa_flags & IFA_F_PERMANENT))
        return true;
    address.ifa_index = (uint32_t) new_index;
    Request request = new_request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_ACK, &address, sizeof address);
    long size = (long) IFA_PAYLOAD(old);
    for (struct rtattr *item = IFA_RTA(NLMSG_DATA(old)); RTA_OK(item, size); item = RTA_NEXT(item, size))
        if (item->rta_type == IFA_LOCAL || item->rta_type == IFA_ADDRESS || item->rta_type == IFA_BROADCAST)
            add_attribute(&request, item->rta_type, RTA_DATA(item), RTA_PAYLOAD(item));
    return exchange(inner_fd, &request, NULL);
}

static bool move_device(int outer_fd, int inner_fd, pid_t pid, const char *host_name, const char *name,
                        GError **error) {
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);
    int old_index = find_index(outer_fd, host_name);
    Request list = new_request(RTM_GETADDR, NLM_F_DUMP, &(struct ifaddrmsg){0}, sizeof(struct ifaddrmsg));
    Request move =
        new_request(RTM_SETLINK, NLM_F_ACK, &(struct ifinfomsg){.ifi_index = old_index}, sizeof(struct ifinfomsg));
    add_attribute(&move, IFLA_NET_NS_PID, &pid, sizeof pid);
    add_attribute(&move, IFLA_IFNAME, name, strlen(name) + 1);
    if (!old_index || !exchange(outer_fd, &list, addresses) || !exchange(outer_fd, &move, NULL))
        return lz_fail(error, errno, "move it into the container");

    struct ifinfomsg link = {.ifi_index = find_index(inner_fd, name), .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    for (size_t i = 0; i < addresses->len; i++)
        if (!restore_address(inner_fd, addresses->pdata[i], old_index, link.ifi_index))
            return lz_fail(error, errno, "restore its addresses");
    Request raise = new_request(RTM_SETLINK, NLM_F_ACK, &link, sizeof link);
    return exchange(inner_fd, &raise, NULL) || lz_fail(error, errno, "bring it up");
}

bool lz_network_open_netlink(int *out_fd, GError **error) {
    *out_fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    return *out_fd >= 0 || lz_fail(error, errno, "linux.netDevices: open a netlink socket");
}

bool lz_network_move_devices(const LzConfig *config, pid_t pid, int inner_fd, GError **error) {
    lz_autofd int outer_fd = -1;
    if (!lz_network_open_netlink(&outer_fd, error))
        return false;
    /* All are checked first, because a virtual one that has moved would perish with a container that fails. */
    const LzNetDevice *devices = config->net_devices.items;
    g_auto(GStrv) names = g_new0(char *, config->net_devices.count + 1);
    for (size_t i = 0; i < config->net_devices.count; i++) {
        if (!find_index(outer_fd, devices[i].host_name))
            return lz_fail(error, errno, "linux.netDevices: '%s'", devices[i].host_name);
        names[i] = choose_name(inner_fd, devices[i].name ? devices[i].name : devices[i].host_name, names, error);
        if (!names[i])
            return lz_wrap(error, "linux.netDevices: '%s'", devices[i].host_name);
    }
    for (size_t i = 0; i < config->net_devices.count; i++)
        if (!move_device(outer_fd, inner_fd, pid, devices[i].host_name, names[i], error))
            return lz_wrap(error, "linux.netDevices: '%s'", devices[i].host_name);
    return true;
}
