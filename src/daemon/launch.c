/* Has the launcher fork supervisors, and starts that whenever there is none. */
#include "base/fd.h"
#include "base/text.h"
#include "daemon/handle.h"
#include "linux/self.h"
#include "sandbox/terms.h"

#include <string.h>
#include <sys/socket.h>

enum { ID_LENGTH = 16, TAG_LENGTH = 7 };

static const char *root, *data;
static char tag[TAG_LENGTH + 1];
static LzConnection *launcher;

void lz_launch_open(const char *given_root, const char *given_data, const char *url) {
    root = given_root;
    data = given_data;
    if (url) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1);
        g_snprintf(tag, sizeof tag, "-%.*s", TAG_LENGTH - 1, digest);
    }
}

bool lz_launch_id_is_foreign(const char *id) {
    return strlen(id) == ID_LENGTH + TAG_LENGTH && id[ID_LENGTH] == '-' && !g_str_equal(id + ID_LENGTH, tag);
}

static bool on_frame(void *unused, LzFrame *frame, GError **error) {
    return lz_fail(error, 0, "the launcher has sent a frame");
}

static void on_close(void *unused, const GError *error) {
    g_clear_pointer(&launcher, lz_connection_free);
}

static void on_reaped(GPid pid, int status, void *unused) {
    g_spawn_close_pid(pid);
}

static bool start_launcher(GError **error) {
    lz_autofd int ours = -1;
    lz_autofd int theirs = -1;
    GPid pid = 0;
    g_autofree char *agent = lz_self_sibling("lazaret-agent", error);
    const char *command[] = {agent, "--root", root, "--data", data, "sandbox", "launcher", NULL};
    g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), "NOTIFY_SOCKET");
    if (!agent || !lz_fd_stream_pair(&ours, &theirs, error)
        || !g_spawn_async_with_fds(NULL, (char **) command, env, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                                   NULL, NULL, &pid, theirs, -1, -1, error))
        return false;
    g_child_watch_add(pid, on_reaped, NULL);
    launcher = lz_connection_new(g_steal_fd(&ours), &(LzConnectionHandlers){on_frame, .on_close = on_close}, NULL);
    return true;
}

void lz_launch_sweep(void) {
    g_autoptr(GError) ignored = NULL; /* The next launch reports it. */
    if (launcher || start_launcher(&ignored))
        lz_connection_send(launcher, LZ_SWEEP, 0, NULL);
}

LzHandle *lz_launch_sandbox(const LzPolicy *policy, bool is_pooled, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autofree char *random = lz_text_new_id();
    lz_autofd int ours = -1;
    lz_autofd int theirs = -1;
    LzLaunchRequest request = {
        .id = lz_arena_printf(arena, "%s%s", random, tag),
        .terms = lz_terms_format(arena, &(LzTerms){*policy, .role = LZ_FOR_SANDBOX}),
        .pooled = is_pooled,
    };
    if (!(lz_connection_fits(LZ_LAUNCH, &request) || lz_fail(error, 0, "policy '%s' is too large", policy->name))
        || !(launcher || start_launcher(error)) || !lz_fd_stream_pair(&ours, &theirs, error))
        return NULL;
    lz_connection_send_fds(launcher, LZ_LAUNCH, 0, &request, &theirs, 1);
    lz_connection_drain(launcher, 0); /* The supervisor can be at work while we write its first requests. */
    return lz_handle_new(g_steal_fd(&ours), request.id, policy);
}
