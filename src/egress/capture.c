/* Every address becomes a local one. So UDP to it is refused at once, and TCP to it is redirected to our listeners. */
#include "base/fd.h"
#include "egress/parts.h"
#include "linux/network.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <nftables/libnftables.h>
#include <string.h>
#include <sys/ioctl.h>

enum { ORIGINAL_DESTINATION = 80, DNS_PORT = 53 }; /* The first is netfilter's, whose header clashes with libc's. */

#define RULE "add rule inet lazaret output %s meta l4proto 6 redirect to :%u\n"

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

static bool add_route(unsigned char family, GError **error) {
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr attribute;
        uint32_t interface;
    } request = {
        {sizeof request, RTM_NEWROUTE, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK, 0, 0},
        {family, .rtm_table = RT_TABLE_LOCAL, .rtm_protocol = RTPROT_STATIC, .rtm_scope = RT_SCOPE_HOST,
         .rtm_type = RTN_LOCAL},
        {RTA_LENGTH(sizeof request.interface), RTA_OIF},
        if_nametoindex("lo"),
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
    if (fd < 0 || bind(fd, &address.any, size) < 0 || getsockname(fd, &address.any, &size) < 0
        || (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return lz_fail(error, errno, "listen in the sandbox");
    *out_port = ntohs(address.four.sin_port); /* It is at the same place in both. */
    *out_fd = g_steal_fd(&fd);
    return true;
}

static bool load_rules(const char *rules, GError **error) {
    struct nft_ctx *context = nft_ctx_new(NFT_CTX_DEFAULT);
    if (!context)
        return lz_fail(error, 0, "this kernel lacks nftables");
    /* It is not freed, since closing its socket waits for the kernel's garbage collection. */
    if (nft_ctx_buffer_error(context) == 0 && nft_run_cmd_from_buffer(context, rules) == 0)
        return true;
    const char *cause = nft_ctx_get_error_buffer(context);
    return lz_fail(error, 0, "load the rules, which need nftables with NAT: %.*s", (int) strcspn(cause, "\n"), cause);
}

bool lz_capture_open(LzCapture *out, GError **error) {
    SocketAddress dns = {.four = {AF_INET, htons(DNS_PORT), {inet_addr(LZ_PROXY_ADDRESS)}, {0}}};
    SocketAddress four = {.four = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}};
    SocketAddress six = {.six = {AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    g_autoptr(GString) rules =
        g_string_new("add table inet lazaret\n"
                     /* The table of connections is the whole machine's, and nothing else needs a place there. */
                     "add chain inet lazaret raw { type filter hook output priority -300; }\n"
                     "add rule inet lazaret raw meta l4proto != 6 notrack\n"
                     "add chain inet lazaret output { type nat hook output priority -100; }\n");
    uint16_t port = 0;
    *out = (LzCapture){{-1, -1}, -1};
    if (!add_address(error) || !add_route(AF_INET, error) || !open_socket(dns, SOCK_DGRAM, &out->dns, &port, error)
        || !open_socket(four, SOCK_STREAM, &out->tcp[0], &port, error))
        return false;
    g_string_append_printf(rules, RULE, "ip daddr != 127.0.0.0/8 ip daddr != " LZ_PROXY_ADDRESS, port);
    if (!open_socket(six, SOCK_STREAM, &out->tcp[1], &port, error)) /* Then IPv6 is off, and leads nowhere. */
        return (lz_forgive(error, EAFNOSUPPORT) || lz_forgive(error, EADDRNOTAVAIL)) && load_rules(rules->str, error);
    g_string_append_printf(rules, RULE, "ip6 daddr != ::1", port);
    return add_route(AF_INET6, error) && load_rules(rules->str, error);
}

bool lz_capture_find_target(int fd, LzEndpoint *out) {
    SocketAddress address = {0};
    socklen_t size = sizeof address;
    if (getsockopt(fd, IPPROTO_IP, ORIGINAL_DESTINATION, &address, &size) < 0
        && getsockopt(fd, IPPROTO_IPV6, ORIGINAL_DESTINATION, &address, &size) < 0)
        return false;
    *out = (LzEndpoint){.port = ntohs(address.four.sin_port)};
    out->address =
        address.any.sa_family == AF_INET ? lz_address_from_ipv4(address.four.sin_addr) : address.six.sin6_addr;
    /* One that came straight to the listener, as from a scan of the sandbox's own ports. */
    return address.any.sa_family == AF_INET ? address.four.sin_addr.s_addr != htonl(INADDR_LOOPBACK)
                                            : !IN6_IS_ADDR_LOOPBACK(&out->address);
}
