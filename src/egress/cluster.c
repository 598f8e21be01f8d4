#include "egress/cluster.h"
#include "policy/policy.h"

#include <string.h>

static bool finish_server(LzArena *arena, void *out, GError **error) {
    const char *server = *(const char **) out;
    return g_hostname_is_ip_address(server) || lz_fail(error, 0, "'%s' is not an address", server);
}

static bool finish_domain(LzArena *arena, void *out, GError **error) {
    const char **domain = out;
    char name[LZ_HOST_SIZE];
    if (!lz_host_normalize(*domain, strlen(*domain), name))
        return lz_fail(error, 0, "'%s' is not a name", *domain);
    *domain = lz_arena_printf(arena, "%s", name);
    return true;
}

static const LzType server_type = {lz_schema_string, sizeof(char *), NULL, finish_server};
static const LzType domain_type = {lz_schema_string, sizeof(char *), NULL, finish_domain};
static const LzField cluster_fields[] = {
    {"dns", LZ_ARRAY(&server_type), offsetof(LzCluster, dns), LZ_MAYBE},
    {"domain", &domain_type, offsetof(LzCluster, domain), LZ_NEVER_NULL},
    {0},
};

bool lz_cluster_parse(LzArena *arena, const char *text, size_t size, const char *namespace, LzCluster *out,
                      GError **error) {
    const LzJson *json = lz_yaml_parse(arena, text, size, "for no settings, write '{}'", error);
    *out = (LzCluster){.domain = "cluster.local", .namespace = namespace};
    return json && lz_schema_read_strictly(arena, LZ_OBJECT(LzCluster, cluster_fields), json, out, error);
}

bool lz_cluster_has(const LzCluster *cluster, const char *name) {
    g_autofree char *suffix = g_strconcat(".", cluster->domain, NULL);
    return cluster->namespace && g_str_has_suffix(name, suffix);
}

static bool find_meaning(const LzCluster *cluster, const LzEndpoint *asked, size_t turn, LzEndpoint *out) {
    *out = *asked;
    if (turn == 0 || !cluster->namespace || lz_cluster_has(cluster, asked->name))
        return turn == 0;
    const char *labels[] = {asked->name, cluster->namespace, "svc", cluster->domain, NULL};
    labels[turn - 1] = asked->name; /* Each search domain is one label shorter than the one before. */
    g_autofree char *name = g_strjoinv(".", (char **) labels + turn - 1);
    return lz_host_normalize(name, strlen(name), out->name);
}

bool lz_cluster_next_meaning(const LzCluster *cluster, const LzEgress *egress, const LzEndpoint *asked, size_t *turn,
                             LzEndpoint *out) {
    LzRuling as_asked = lz_egress_decide(egress, asked, false).ruling;
    while (*turn < LZ_MAX_MEANINGS && (as_asked == LZ_EGRESS_ALLOWED || as_asked == LZ_EGRESS_UNLISTED))
        if (find_meaning(cluster, asked, (*turn)++, out)
            && lz_egress_decide(egress, out, false).ruling == LZ_EGRESS_ALLOWED)
            return true;
    return false;
}

/* A name of one label is taken for a Service in the pod's namespace, and one that ends in .svc for that Service. */
LzRuling lz_cluster_explain(const LzCluster *cluster, const LzEgress *egress, const LzEndpoint *asked,
                            LzEndpoint *out) {
    size_t turn = !strchr(asked->name, '.') ? 1 : g_str_has_suffix(asked->name, ".svc") ? LZ_MAX_MEANINGS - 1 : 0;
    if (lz_egress_decide(egress, asked, false).ruling != LZ_EGRESS_UNLISTED || !find_meaning(cluster, asked, turn, out))
        *out = *asked;
    LzRuling ruling = lz_egress_decide(egress, out, false).ruling;
    return ruling == LZ_EGRESS_ALLOWED ? LZ_EGRESS_UNRESOLVED : ruling;
}
