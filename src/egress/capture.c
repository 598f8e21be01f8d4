/* Our listeners, and the routes that lead to them. In a sandbox's own network every address becomes a local one, so
 * that UDP to it is refused at once. In a wired one only those do that stand for names. */
#include "base/fd.h"
#include "egress/parts.h"
#include "linux/network.h"

#include <arpa/inet.h>
#include <linux/ipv6.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>

enum { NAMES_BITS = 15 };

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} SocketAddress;

/* getaddrinfo() looks up no IPv4 address while there is none but 127.0.0.1. */
static bool add_address(GError **error) {
    lz_autofd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo:1"};
    request.ifr_addr = (SocketAddress){.four = {AF_INET, 0, {inet_addr(LZ_PROXY_ADDRESS)}, {0}}}.any;
    struct ifreq mask = request; /* Or one of the names' addresses would be a broadcast. */
    mask.ifr_netmask = (SocketAddress){.four = {AF_INET, 0, {INADDR_BROADCAST}, {0}}}.any;
    return (fd >= 0 && ioctl(fd, SIOCSIFADDR, &request) == 0 && ioctl(fd, SIOCSIFNETMASK, &mask) == 0)
        || lz_fail(error, errno, "add " LZ_PROXY_ADDRESS);
}

/* Nor would it then find ::1 for localhost, unless there is a further IPv6 address too. */
static bool add_ipv6_address(GError **error) {
    lz_autofd int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct in6_ifreq request = {.ifr6_prefixlen = 128, .ifr6_ifindex = (int) if_nametoindex("lo")};
    inet_pton(AF_INET6, "fe80::1", &request.ifr6_addr);
    return (fd >= 0 && ioctl(fd, SIOCSIFADDR, &request) == 0) || lz_fail(error, errno, "add fe80::1");
}

/* For all addresses, or with bits for those around ours. */
static bool add_route(unsigned char family, unsigned char bits, GError **error) {
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct {
            struct rtattr attribute;
            uint32_t value;
        } interface, destination;
    } request = {
        {sizeof request, RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_REPLACE | NLM_F_ACK, 0, 0},
        {family, bits, .rtm_table = RT_TABLE_LOCAL, .rtm_protocol = RTPROT_STATIC, .rtm_scope = RT_SCOPE_HOST,
         .rtm_type = RTN_LOCAL},
        {{sizeof request.interface, RTA_OIF}, if_nametoindex("lo")},
        {{sizeof request.destination, bits ? RTA_DST : RTA_UNSPEC}, inet_addr(LZ_PROXY_ADDRESS) & ~htonl(1)},
    };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr result;
    } answer;
    lz_autofd int fd = -1;
    if (!lz_network_open_netlink(&fd, error))
        return false;
    bool answered = write(fd, &request, sizeof request) > 0 && read(fd, &answer, sizeof answer) == sizeof answer;
    return (answered && !answer.result.error) || lz_fail(error, answered ? -answer.result.error : errno, "add a route");
}

static bool open_socket(SocketAddress address, int type, int *out_fd, uint16_t *out_port, GError **error) {
    socklen_t size = sizeof address;
    lz_autofd int fd = socket(address.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A caller may use its namespace again while connections of the last proxy still linger on port 53. */
    if (fd >= 0 && type == SOCK_STREAM)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (fd < 0 || bind(fd, &address.any, size) < 0 || getsockname(fd, &address.any, &size) < 0
        || (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return lz_fail(error, errno, "listen in its network");
    *out_port = ntohs(address.four.sin_port); /* It is at the same place in both. */
    *out_fd = g_steal_fd(&fd);
    return true;
}

bool lz_capture_open(bool wired, LzCapture *out, GError **error) {
    SocketAddress dns = {.four = {AF_INET, htons(LZ_DNS_PORT), {inet_addr(LZ_PROXY_ADDRESS)}, {0}}};
    SocketAddress four = {.four = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}};
    SocketAddress six = {.six = {AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    uint16_t ports[2] = {0}, dns_port = 0;
    *out = (LzCapture){{-1, -1}, -1, -1};
    /* clang-format off */
    return (!wired || lz_network_raise_loopback(error))
        && add_address(error)
        && add_route(AF_INET, wired ? NAMES_BITS : 0, error)
        && open_socket(dns, SOCK_DGRAM, &out->udp_dns, &dns_port, error)
        && open_socket(dns, SOCK_STREAM, &out->tcp_dns, &dns_port, error)
        && open_socket(four, SOCK_STREAM, &out->tcp[0], &ports[0], error)
        && (open_socket(six, SOCK_STREAM, &out->tcp[1], &ports[1], error)
            || lz_forgive(error, EAFNOSUPPORT) || lz_forgive(error, EADDRNOTAVAIL)) /* IPv6 is off. */
        && (wired || !ports[1] || (add_ipv6_address(error) && add_route(AF_INET6, 0, error)))
        && lz_firewall_load(wired, ports, error);
    /* clang-format on */
}

bool lz_capture_find_target(int fd, LzEndpoint *out) {
    SocketAddress address = {0};
    socklen_t size = sizeof address;
    if (getsockopt(fd, IPPROTO_IP, LZ_ORIGINAL_DESTINATION, &address, &size) < 0
        && getsockopt(fd, IPPROTO_IPV6, LZ_ORIGINAL_DESTINATION, &address, &size) < 0)
        return false;
    *out = (LzEndpoint){.port = ntohs(address.four.sin_port)};
    out->address =
        address.any.sa_family == AF_INET ? lz_address_from_ipv4(address.four.sin_addr) : address.six.sin6_addr;
    /* One that came straight to the listener, as from a scan of the sandbox's own ports. */
    return address.any.sa_family == AF_INET ? address.four.sin_addr.s_addr != htonl(INADDR_LOOPBACK)
                                            : !IN6_IS_ADDR_LOOPBACK(&out->address);
}
