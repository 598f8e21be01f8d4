#include "egress/names.h"
#include "egress/proxy.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <string.h>

enum { IS_ANSWER = 0x80, OPCODE = 0x78, WANTS_RECURSION = 0x01, HAS_RECURSION = 0x80, TTL = 60 };

static uint32_t first_address(void) {
    return ntohl(inet_addr(LZ_PROXY_ADDRESS)) + 1;
}

const char *lz_names_find(const LzNames *names, const LzAddress *address) {
    uint32_t index = ntohl(address->s6_addr32[3]) - first_address();
    return IN6_IS_ADDR_V4MAPPED(address) && index < names->count ? names->items[index] : NULL;
}

/* Returns LZ_MAX_NAMES if there is no room. */
static size_t index_of(LzNames *names, const char *name) {
    size_t index = 0;
    while (index < names->count && !g_str_equal(names->items[index], name))
        index++;
    if (index == names->count && index < LZ_MAX_NAMES)
        names->items[names->count++] = g_strdup(name);
    return index;
}

/* Returns where the question ends, or 0. name is left empty if it is no host's, as when a label holds a dot. */
static size_t read_question(const uint8_t *message, size_t size, char name[LZ_HOST_SIZE]) {
    char dotted[NS_MAXCDNAME] = "";
    size_t at = NS_HFIXEDSZ, length = 0;
    bool has_dot = false;
    for (; at < size && message[at]; at += 1U + message[at]) {
        size_t label = message[at];
        if (label > NS_MAXLABEL || at + 1 + label > size || length + label + 1 >= sizeof dotted)
            return 0;
        has_dot |= memchr(message + at + 1, '.', label) != NULL;
        memcpy(dotted + length, message + at + 1, label);
        length += label;
        dotted[length++] = '.';
    }
    if (has_dot || !lz_host_normalize(dotted, length, name))
        *name = '\0';
    return at + 1 + NS_QFIXEDSZ <= size ? at + 1 + NS_QFIXEDSZ : 0;
}

static size_t finish(uint8_t *message, size_t size, uint8_t code, bool has_question, bool has_record) {
    uint8_t header[] = {
        IS_ANSWER | (message[2] & WANTS_RECURSION), HAS_RECURSION | code, 0, has_question, 0, has_record, 0, 0, 0, 0};
    memcpy(message + 2, header, sizeof header);
    return size;
}

size_t lz_names_answer(LzNames *names, uint8_t message[LZ_DNS_SIZE], size_t size, char out_refused[LZ_HOST_SIZE]) {
    static const uint8_t wants_ipv4[NS_QFIXEDSZ] = {0, ns_t_a, 0, ns_c_in};
    static const uint8_t record[] = {NS_CMPRSFLGS, NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in, 0, 0, 0, TTL, 0, NS_INADDRSZ};
    char name[LZ_HOST_SIZE];
    *out_refused = '\0';
    if (size < NS_HFIXEDSZ || message[2] & IS_ANSWER)
        return 0;
    size_t end = message[2] & OPCODE || message[4] != 0 || message[5] != 1 ? 0 : read_question(message, size, name);
    if (!end)
        return finish(message, NS_HFIXEDSZ, ns_r_formerr, false, false);
    if (!*name || memcmp(message + end - NS_QFIXEDSZ, wants_ipv4, NS_QFIXEDSZ) != 0)
        return finish(message, end, *name ? ns_r_noerror : ns_r_nxdomain, true, false);
    size_t index = index_of(names, name);
    if (index == LZ_MAX_NAMES) {
        g_strlcpy(out_refused, name, LZ_HOST_SIZE);
        return finish(message, end, ns_r_nxdomain, true, false);
    }
    uint32_t address = htonl(first_address() + (uint32_t) index);
    memcpy(message + end, record, sizeof record);
    memcpy(message + end + sizeof record, &address, sizeof address);
    return finish(message, end + sizeof record + sizeof address, ns_r_noerror, true, true);
}
