/* Gives an OCI caller's container its only way out. */
#pragma once

#include "pod/agent.h"

/* The network of an OCI caller's container. */
typedef struct {
    const LzPlaces *places;
    const LzTerms *terms;
    const LzPod *pod;
    const LzContainer *pause; /* For a pod's other containers. */
} LzWiring;

/* Has the container ask the proxy for names, where there is to be one, and has its browsers greet in a way that
 * passes. */
bool lz_network_prepare(const LzContainer *container, const LzWiring *wiring, LzConfig *config, GError **error);

/* Once the first process is in its namespace, and before it runs the workload. */
bool lz_network_confine(LzContainer *container, const LzWiring *wiring, GError **error);
