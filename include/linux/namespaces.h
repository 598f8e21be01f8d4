/* Making, joining and entering namespaces. Sets of namespaces are CLONE_NEW flags. */
#pragma once

#include "oci/config.h"

enum { LZ_NAMESPACE_TYPES = 8 };

/* A namespace in neither set is the runtime's own. */
typedef struct {
    uint32_t fresh, joined;
    struct {
        uint32_t type;
        int fd;
    } paths[LZ_NAMESPACE_TYPES];
    size_t count;
} LzNamespaces;

/* Opens and checks those to be joined. out must be closed even on failure. */
bool lz_namespaces_open(const LzConfig *config, LzNamespaces *out, GError **error);
void lz_namespaces_close(LzNamespaces *namespaces);
bool lz_namespaces_join(const LzNamespaces *namespaces, GError **error);

/* Of the types that config lists, those in which process pid differs from us. */
bool lz_namespaces_of(const LzConfig *config, pid_t pid, uint32_t *out, GError **error);

/* Like fork(), with CLONE_ flags, and straight into the cgroup v2 directory cgroup_fd unless that is -1. */
pid_t lz_namespaces_clone(uint64_t flags, int cgroup_fd);

bool lz_namespaces_unshare(uint32_t types, GError **error);

/* Makes a time namespace with the config's offsets, and moves into it. */
bool lz_namespaces_new_time(int proc_fd, const LzConfig *config, GError **error);

/* Whether two processes are in one network namespace. False if either cannot be looked at. */
bool lz_namespaces_share_network(pid_t one, pid_t other);

/* Finds another process in the network namespace of pid, among those that we may look at. 0 if there is none. */
bool lz_namespaces_find_neighbour(pid_t pid, pid_t *out, GError **error);
