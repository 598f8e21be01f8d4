/* The nftables rules in the container's network namespace. Numbers stand for names that a file would have to explain.
 */
#include "egress/parts.h"

#include <nftables/libnftables.h>
#include <string.h>

#define MARK G_STRINGIFY(LZ_PROXY_MARK)
#define TCP "meta l4proto 6 "
#define OPENS "tcp flags & (syn | ack) == syn "
#define CHAIN(name, rest) "add chain inet lazaret " name " { " rest "; }\n"
#define RULE(chain, rest) "add rule inet lazaret " chain " " rest "\n"

/* clang-format off */
static const char for_all[] =
    "add table inet lazaret\n"
    CHAIN("raw", "type filter hook output priority -300")
    CHAIN("divert", "type nat hook output priority -100")
    /* The table of connections is the whole machine's, and nothing else needs a place there. */
    RULE("raw", "meta l4proto != 6 notrack");

/* Only after routing is it known by which interface a packet leaves. */
static const char for_wired[] =
    CHAIN("arrive", "type filter hook input priority 0")
    CHAIN("refuse", "type filter hook output priority 0")
    CHAIN("leave", "type filter hook postrouting priority 0; policy drop")
    /* With IP_FREEBIND a workload could pose as any address to itself, and then answer that. */
    RULE("arrive", "iifname != lo " TCP "ct direction original ct mark set " MARK)
    RULE("refuse", "ip daddr 127.0.0.11 reject") /* Docker's resolver, which passes queries on. */
    RULE("divert", "meta mark " MARK " accept")
    RULE("leave", "oifname lo accept")
    RULE("leave", "meta mark " MARK " accept")
    RULE("leave", OPENS "drop")
    RULE("leave", "ct direction reply ct mark " MARK " accept")
    /* What IPv6 has for ARP. Not MLD's reports, which would carry any group that a workload joins. */
    RULE("leave", "icmpv6 type { nd-router-solicit, nd-neighbor-solicit, nd-neighbor-advert} accept");
/* clang-format on */

/* By family, and then for an own network and for a wired one. */
static const char *const diverted[2][2] = {
    {"ip daddr != 127.0.0.0/8 ip daddr != " LZ_PROXY_ADDRESS, "meta nfproto ipv4 oifname != lo"},
    {"ip6 daddr != ::1", "meta nfproto ipv6 oifname != lo"},
};

static bool load(const char *rules, GError **error) {
    struct nft_ctx *context = nft_ctx_new(NFT_CTX_DEFAULT);
    if (!context)
        return lz_fail(error, 0, "this kernel lacks nftables");
    /* It is not freed, since closing its socket waits for the kernel's garbage collection. */
    if (nft_ctx_buffer_error(context) == 0 && nft_run_cmd_from_buffer(context, rules) == 0)
        return true;
    const char *cause = nft_ctx_get_error_buffer(context);
    return lz_fail(error, 0, "load the rules, which need nftables with NAT: %.*s", (int) strcspn(cause, "\n"), cause);
}

bool lz_firewall_load(bool wired, const uint16_t ports[2], GError **error) {
    /* A caller may use its namespace again, for a container's restart. */
    g_autoptr(GString) rules = g_string_new(wired ? "add table inet lazaret\ndelete table inet lazaret\n" : "");
    g_string_append_printf(rules, "%s%s", for_all, wired ? for_wired : "");
    if (wired && ports[0])
        g_string_append_printf(rules, RULE("divert", "ip daddr 198.18.0.2-198.19.255.255 " TCP "redirect to :%u"),
                               ports[0]);
    if (!ports[0]) /* What is merely dropped would hang. */
        g_string_append(rules, RULE("refuse", "oifname != lo " OPENS "reject with tcp reset"));
    for (size_t i = 0; i < G_N_ELEMENTS(diverted); i++)
        if (ports[i])
            g_string_append_printf(rules, RULE("divert", "%s " TCP "redirect to :%u"), diverted[i][wired], ports[i]);
    return load(rules->str, error);
}
