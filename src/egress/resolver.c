#include "egress/resolver.h"
#include "egress/parts.h"

#include <ares.h>
#include <ifaddrs.h>
#include <string.h>
#include <sys/epoll.h>

#define FRESH_FOR (30 * G_TIME_SPAN_SECOND)

static ares_channel channel;
static GHashTable *lookups;
static int poll_fd;

static void on_socket(void *data, ares_socket_t fd, int readable, int writable) {
    struct epoll_event event = {(readable ? EPOLLIN : 0) | (writable ? EPOLLOUT : 0), {.fd = fd}};
    epoll_ctl(poll_fd, EPOLL_CTL_DEL, fd, NULL);
    if (event.events)
        epoll_ctl(poll_fd, EPOLL_CTL_ADD, fd, &event);
}

/* With no search domains, so that the name that was matched is the one that is asked for. */
bool lz_resolver_open(int given_poll_fd, GError **error) {
    struct ares_options options = {
        .flags = ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES, .sock_state_cb = on_socket, .timeout = 2000, .tries = 2};
    int given = ARES_OPT_FLAGS | ARES_OPT_DOMAINS | ARES_OPT_SOCK_STATE_CB | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES;
#ifdef ARES_OPT_QUERY_CACHE
    given |= ARES_OPT_QUERY_CACHE; /* For no time, since we keep the answers ourselves. */
#endif
    int result = ares_init_options(&channel, &options, given);
    poll_fd = given_poll_fd;
    lookups = g_hash_table_new(g_str_hash, g_str_equal);
    return result == ARES_SUCCESS || lz_fail(error, 0, "read the resolver's settings: %s", ares_strerror(result));
}

static bool read_address(const struct sockaddr *address, int family, LzAddress *out) {
    if (!address || address->sa_family != family)
        return false;
    *out = family == AF_INET ? lz_address_from_ipv4(((const struct sockaddr_in *) address)->sin_addr)
                             : ((const struct sockaddr_in6 *) address)->sin6_addr;
    return true;
}

/* IPv4 first, since a route for IPv6 is more often a dead one. A failure is not remembered for long. */
static void on_answer(void *data, int status, int timeouts, struct ares_addrinfo *answer) {
    static const int families[] = {AF_INET, AF_INET6};
    LzLookup *lookup = data;
    *lookup = (LzLookup){.state = LZ_LOOKUP_DONE};
    for (size_t i = 0; answer && i < G_N_ELEMENTS(families); i++)
        for (const struct ares_addrinfo_node *node = answer->nodes; node && lookup->count < LZ_MAX_ADDRESSES;
             node = node->ai_next)
            lookup->count += read_address(node->ai_addr, families[i], &lookup->addresses[lookup->count]);
    lookup->expires = g_get_monotonic_time() + (lookup->count ? FRESH_FOR : G_TIME_SPAN_SECOND);
    if (answer)
        ares_freeaddrinfo(answer);
}

const LzLookup *lz_resolver_look_up(const char *name) {
    LzLookup *lookup = g_hash_table_lookup(lookups, name);
    if (!lookup && g_hash_table_size(lookups) == LZ_MAX_RESOLVED)
        return NULL;
    if (!lookup)
        g_hash_table_insert(lookups, g_strdup(name), lookup = g_new0(LzLookup, 1));
    if (lookup->state != LZ_LOOKUP_BUSY && g_get_monotonic_time() >= lookup->expires) {
        lookup->state = LZ_LOOKUP_BUSY;
        ares_getaddrinfo(channel, name, NULL,
                         &(struct ares_addrinfo_hints){.ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC}, on_answer,
                         lookup);
    }
    return lookup;
}

void lz_resolver_serve(int fd, uint32_t events) {
    ares_process_fd(channel, events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? fd : ARES_SOCKET_BAD,
                    events & EPOLLOUT ? fd : ARES_SOCKET_BAD);
}

/* In doubt it is. */
bool lz_resolver_is_own_address(const LzAddress *address) {
    static struct ifaddrs *interfaces;
    static int64_t expires;
    if (!interfaces || g_get_monotonic_time() >= expires) {
        g_clear_pointer(&interfaces, freeifaddrs);
        expires = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
        if (getifaddrs(&interfaces) < 0)
            return true;
    }
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        LzAddress own;
        if ((read_address(each->ifa_addr, AF_INET, &own) || read_address(each->ifa_addr, AF_INET6, &own))
            && IN6_ARE_ADDR_EQUAL(&own, address))
            return true;
    }
    return false;
}
