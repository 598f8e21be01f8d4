/* The names of a Kubernetes cluster, as the node knows them. Nothing here comes from what a pod's author wrote. */
#pragma once

#include "policy/egress.h"

typedef struct {
    LzStrings dns; /* The servers for names in the domain. Without any, the node's are asked. */
    const char *domain;
    const char *namespace; /* The pod's. NULL outside a pod, where no name is expanded. */
} LzCluster;

/* From YAML with the keys dns and domain. */
bool lz_cluster_parse(LzArena *arena, const char *text, size_t size, const char *namespace, LzCluster *out,
                      GError **error);
bool lz_cluster_has(const LzCluster *cluster, const char *name);

/* What a name may stand for: itself, and then itself in each of a pod's search domains. */
enum { LZ_MAX_MEANINGS = 4 };

/* Moves *turn on past the next meaning of asked that the rules allow, and gives that. False if there is none. */
bool lz_cluster_next_meaning(const LzCluster *cluster, const LzEgress *egress, const LzEndpoint *asked, size_t *turn,
                             LzEndpoint *out);

/* For when no meaning has led anywhere: why, and the one that a rule should name. */
LzRuling lz_cluster_explain(const LzCluster *cluster, const LzEgress *egress, const LzEndpoint *asked, LzEndpoint *out);
