/* Who is asking. The API process that they came by decides on the side, and no token crosses. */
#include "daemon/internal.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const LzCaller stranger = {.role = LZ_STRANGER};

static bool is_at(int fd, const char *path) {
    struct sockaddr_un address = {0};
    return getsockname(fd, (struct sockaddr *) &address, &(socklen_t){sizeof address - 1}) == 0
        && address.sun_family == AF_UNIX && strncmp(address.sun_path, path, sizeof address.sun_path - 1) == 0;
}

/* The API has other sockets whose peer is root: the listening one, and each that we have connected for it. */
static LzCaller identify_local(LzArena *arena, const LzApiProcess *api, int fd) {
    struct ucred peer;
    if (!is_at(fd, api->side->socket) || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0
        || peer.pid == getpid() || peer.pid == api->helper.pid || peer.uid == (uid_t) -1)
        return stranger;
    return (LzCaller){
        .name = lz_arena_printf(arena, "uid:%u", peer.uid),
        .role = api->is_admin ? LZ_ADMIN : LZ_CALLER,
        .quota = LZ_NO_QUOTA,
        .snapshot_quota = lz_daemon_options()->snapshots,
        .is_operator = peer.uid == geteuid(),
    };
}

static LzCaller identify_remote(LzArena *arena, const LzToken *token) {
    LzCaller caller = {
        .name = lz_arena_printf(arena, "%s", token->name),
        .role = token->role,
        .policies.items = lz_arena_array(arena, const char *, token->policies.count + 1),
        .quota = LZ_NO_QUOTA,
        .snapshot_quota = token->snapshot_quota ? token->snapshot_quota : lz_daemon_options()->snapshots,
    };
    LZ_EACH (name, token->policies)
        caller.policies.items[caller.policies.count++] = lz_arena_printf(arena, "%s", *name);
    if (token->quota.memory)
        caller.quota.memory = token->quota.memory;
    if (token->quota.sandboxes)
        caller.quota.sandboxes = token->quota.sandboxes;
    if (token->quota.disk)
        caller.quota.disk = token->quota.disk;
    return caller;
}

LzCaller lz_caller_identify(LzArena *arena, const LzApiProcess *api, const char *bearer, int fd) {
    if (fd >= 0)
        return identify_local(arena, api, fd);
    const LzToken *token = bearer ? lz_tokens_find(api->is_admin, bearer) : NULL;
    return token ? identify_remote(arena, token) : stranger;
}

const char *lz_caller_name_agent(const LzApiRequest *request) {
    const LzCaller *caller = &request->caller;
    return lz_arena_keep(request->arena,
                         g_strjoin("/", caller->name, caller->policies.items ? NULL : request->ask.agent, NULL));
}

bool lz_caller_reaches_agent(const LzCaller *caller, const char *agent) {
    size_t length = strlen(caller->name);
    return caller->is_operator
        || (agent && g_str_has_prefix(agent, caller->name) && (!agent[length] || agent[length] == '/'));
}

bool lz_caller_reaches(const LzCaller *caller, const char *agent, const char *policy) {
    return agent && policy && lz_caller_reaches_agent(caller, agent)
        && (!caller->policies.items || lz_strings_have(caller->policies, policy));
}
