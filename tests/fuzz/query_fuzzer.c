/* A DNS query from a sandbox, and the same bytes as a name and as a rule. */
#include "egress/names.h"
#include "fuzz.h"
#include "policy/egress.h"

#include <string.h>

static void check_name(const char *name) {
    char again[LZ_HOST_SIZE];
    g_assert(!name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS ".-_")]);
    g_assert(lz_host_normalize(name, strlen(name), again) && g_str_equal(name, again));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    static LzNames names;
    g_autofree uint8_t *message = g_malloc0(LZ_DNS_SIZE);
    char name[LZ_HOST_SIZE];
    memcpy(message, data, MIN(size, LZ_DNS_SIZE));
    g_assert(lz_names_answer(&names, message, MIN(size, LZ_DNS_SIZE), name) <= LZ_DNS_SIZE);
    for (; names.count > 0; g_free(names.items[--names.count]))
        check_name(names.items[names.count - 1]);
    if (lz_host_normalize(data, size, name))
        check_name(name);

    g_autofree char *text = g_strndup(data, size);
    GError *error = NULL;
    LzEndpoint endpoint, again;
    if (fuzz_outcome(lz_egress_parse_endpoint(text, &endpoint, &error), &error)) {
        g_autofree char *written = lz_endpoint_format(&endpoint);
        g_assert(lz_egress_parse_endpoint(written, &again, NULL) && g_str_equal(endpoint.name, again.name));
        g_assert(lz_egress_decide(&(LzEgress){0}, &endpoint, false).ruling != LZ_EGRESS_ALLOWED);
    }
    return 0;
}
