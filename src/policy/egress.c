#include "policy/egress.h"

#include <string.h>

enum { EXACT = 128 };

/* The first row that fits decides. */
static const LzName special_ranges[] = {
    {"169.254.169.254", LZ_EGRESS_METADATA},  {"169.254.170.2", LZ_EGRESS_METADATA},
    {"169.254.170.23", LZ_EGRESS_METADATA},   {"100.100.100.200", LZ_EGRESS_METADATA},
    {"168.63.129.16", LZ_EGRESS_METADATA},    {"192.0.0.192", LZ_EGRESS_METADATA},
    {"fd00:ec2::254", LZ_EGRESS_METADATA},    {"fd00:ec2::23", LZ_EGRESS_METADATA},
    {"fd20:ce::254", LZ_EGRESS_METADATA},

    {"169.254.0.0/16", LZ_EGRESS_LINK_LOCAL}, {"fe80::/10", LZ_EGRESS_LINK_LOCAL},

    {"0.0.0.0/8", LZ_EGRESS_INTERNAL},        {"10.0.0.0/8", LZ_EGRESS_INTERNAL},
    {"100.64.0.0/10", LZ_EGRESS_INTERNAL},    {"127.0.0.0/8", LZ_EGRESS_INTERNAL},
    {"172.16.0.0/12", LZ_EGRESS_INTERNAL},    {"192.0.0.0/24", LZ_EGRESS_INTERNAL},
    {"192.168.0.0/16", LZ_EGRESS_INTERNAL},   {"198.18.0.0/15", LZ_EGRESS_INTERNAL},
    {"224.0.0.0/3", LZ_EGRESS_INTERNAL},      {"::/127", LZ_EGRESS_INTERNAL},
    {"64:ff9b:1::/48", LZ_EGRESS_INTERNAL},   {"2001::/32", LZ_EGRESS_INTERNAL},
    {"fc00::/7", LZ_EGRESS_INTERNAL},         {"fec0::/10", LZ_EGRESS_INTERNAL},
    {"ff00::/8", LZ_EGRESS_INTERNAL},         {0},
};

/* Ranges of IPv6 that stand for an IPv4 address, and the byte at which that starts: NAT64, 6to4, and two old forms. */
static const LzName carriers[] = {{"64:ff9b::/96", 12}, {"2002::/16", 2}, {"::/96", 12}, {"::ffff:0:0:0/96", 12}, {0}};

static const char *const metadata_names[] = {"metadata.google.internal", "metadata.goog", "instance-data.ec2.internal",
                                             NULL};

static const LzName *find_range(const LzName *table, const LzAddress *address, LzRange *out) {
    LZ_EACH_NAME (row, table)
        if (lz_range_parse(row->name, out) && lz_range_has(out, address))
            return row;
    return NULL;
}

/* Only a range of at least min_bits counts. */
static const LzEgressRule *find_for_address(LzEgressRules rules, const LzAddress *address, uint16_t port,
                                            uint32_t min_bits) {
    LZ_EACH (rule, rules)
        if (!rule->name && (!rule->port || rule->port == port) && rule->range.bits >= min_bits
            && lz_range_has(&rule->range, address))
            return rule;
    return NULL;
}

static const LzEgressRule *find_for_name(LzEgressRules rules, const LzEndpoint *endpoint) {
    LZ_EACH (rule, rules)
        if (rule->name && (!rule->port || rule->port == endpoint->port)
            && (*rule->name == '.' ? g_str_has_suffix(endpoint->name, rule->name)
                                   : g_str_equal(endpoint->name, rule->name)))
            return rule;
    return NULL;
}

/* A rule opens a special range only if it lies within it, so 0.0.0.0/0 stands for the public addresses alone. */
static LzDecision decide_address(const LzEgress *egress, const LzAddress *address, uint16_t port, bool is_own,
                                 bool by_name) {
    LzRange range;
    const LzName *special = find_range(special_ranges, address, &range);
    LzRuling refusal = special ? special->value : is_own ? LZ_EGRESS_INTERNAL : LZ_EGRESS_UNLISTED;
    uint32_t min_bits = refusal == LZ_EGRESS_UNLISTED ? 0
        : special && refusal == LZ_EGRESS_INTERNAL    ? range.bits
                                                      : EXACT;
    const LzEgressRule *rule = find_for_address(egress->deny, address, port, 0);
    if (rule)
        return (LzDecision){refusal == LZ_EGRESS_METADATA ? refusal : LZ_EGRESS_DENIED, rule};
    rule = find_for_address(egress->allow, address, port, is_own ? EXACT : min_bits);
    if (!rule && by_name && refusal == LZ_EGRESS_INTERNAL)
        rule = find_for_address(egress->trusted_ranges, address, port, special ? min_bits : 0);
    return (LzDecision){rule || (by_name && refusal == LZ_EGRESS_UNLISTED) ? LZ_EGRESS_ALLOWED : refusal, rule};
}

bool lz_egress_find_carried(const LzAddress *address, LzAddress *out) {
    LzRange range;
    const LzName *carrier = IN6_IS_ADDR_LOOPBACK(address) ? NULL : find_range(carriers, address, &range);
    struct in_addr carried;
    if (carrier) {
        memcpy(&carried, address->s6_addr + carrier->value, sizeof carried);
        *out = lz_address_from_ipv4(carried);
    }
    return carrier;
}

/* An address that carries another must pass as both. */
static LzDecision decide_both(const LzEgress *egress, const LzAddress *address, uint16_t port, bool is_own,
                              bool by_name) {
    LzDecision outer = decide_address(egress, address, port, is_own, by_name);
    LzAddress inner;
    if (!lz_egress_find_carried(address, &inner))
        return outer;
    LzDecision decision = decide_address(egress, &inner, port, is_own, by_name);
    return decision.ruling == LZ_EGRESS_ALLOWED || decision.ruling == LZ_EGRESS_UNLISTED ? outer : decision;
}

LzDecision lz_egress_decide(const LzEgress *egress, const LzEndpoint *endpoint, bool is_own) {
    if (!*endpoint->name)
        return decide_both(egress, &endpoint->address, endpoint->port, is_own, false);
    const LzEgressRule *denier = find_for_name(egress->deny, endpoint),
                       *allower = find_for_name(egress->allow, endpoint);
    if (allower && !denier)
        return (LzDecision){LZ_EGRESS_ALLOWED, allower};
    bool is_metadata = g_strv_contains(metadata_names, endpoint->name);
    return (LzDecision){is_metadata ? LZ_EGRESS_METADATA : denier ? LZ_EGRESS_DENIED : LZ_EGRESS_UNLISTED, denier};
}

LzDecision lz_egress_decide_found(const LzEgress *egress, const LzAddress *address, uint16_t port, bool is_own) {
    return decide_both(egress, address, port, is_own, true);
}

char *lz_egress_advise(LzRuling ruling, const char *target, bool has_flag) {
    static const char *const advice[LZ_EGRESS_RULINGS] = {
        [LZ_EGRESS_DENIED] = "a rule in egress.deny forbids it",
        [LZ_EGRESS_INTERNAL] =
            "its address is private, the machine's own or a cluster's; name that in egress.allow, or for a name in egress.trusted_ranges",
        [LZ_EGRESS_LINK_LOCAL] = "its address is link-local, which only a rule for that exact address opens",
        [LZ_EGRESS_METADATA] = "it is a cloud's metadata service",
        [LZ_EGRESS_UNRESOLVED] = "it is allowed, but the machine finds no address for it",
        [LZ_EGRESS_WRONG_SNI] = "TLS must carry that name as SNI",
        [LZ_EGRESS_HIDDEN_SNI] =
            "the client offered Encrypted Client Hello (ECH), which could hide another name; turn that off, or use a full Chromium in place of its headless shell",
        [LZ_EGRESS_WRONG_HOST] = "each HTTP request must carry that name as Host",
        [LZ_EGRESS_MALFORMED] = "what was sent is neither TLS nor unambiguous HTTP",
        [LZ_EGRESS_MANY_NAMES] = "the run has used too many different names",
        [LZ_EGRESS_MANY_CONNECTIONS] = "too many connections are open at once",
        [LZ_EGRESS_UPLOAD] = "the run has sent all that egress.upload allows",
        [LZ_EGRESS_REFUSED] = "the approver did not allow it",
        [LZ_EGRESS_UNANSWERED] = "it needs approval, and nobody gave that in time",
    };
    if (advice[ruling])
        return g_strdup(advice[ruling]);
    return has_flag ? g_strdup_printf("no rule allows it; add --allow %s, or that rule to egress.allow", target)
                    : g_strdup_printf("no rule allows it; add %s to the policy's egress.allow", target);
}
