/* Has the nursery fork owners, and starts that whenever there is none. */
#include "base/fd.h"
#include "base/text.h"
#include "linux/self.h"
#include "daemon/box.h"
#include "sandbox/terms.h"

#include <gio/gio.h>
#include <string.h>

static const char *root, *data;
static char tag[8];
static int orders_fd = -1;

void lz_boxes_open(const char *given_root, const char *given_data, const char *url) {
    g_autofree char *digest = url ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1) : NULL;
    if (digest)
        g_snprintf(tag, sizeof tag, "-%.6s", digest);
    root = given_root;
    data = given_data;
}

bool lz_box_id_is_foreign(const char *id) {
    return strlen(id) == 16 + sizeof tag - 1 && id[16] == '-' && !g_str_equal(id + 16, tag);
}

static bool start_nursery(GError **error) {
    int ends[2];
    g_autofree char *agent = lz_self_sibling("lazaret-agent", error);
    if (!agent || !lz_fd_pair(ends, error))
        return false;
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_SILENCE);
    g_subprocess_launcher_take_stdin_fd(launcher, ends[1]);
    g_subprocess_launcher_unsetenv(launcher, "NOTIFY_SOCKET");
    g_autoptr(GSubprocess) nursery =
        g_subprocess_launcher_spawn(launcher, error, agent, "--root", root, "--data", data, "sandbox", "nursery", NULL);
    lz_fd_clear(&orders_fd);
    orders_fd = ends[0];
    return nursery != NULL;
}

static bool order(char kind, const char *id, int line_fd, GError **error) {
    g_autofree char *text = g_strdup_printf("%c%s", kind, id);
    return lz_fd_send(orders_fd, text, strlen(text), line_fd)
        || (start_nursery(error)
            && (lz_fd_send(orders_fd, text, strlen(text), line_fd) || lz_fail(error, errno, "order a sandbox")));
}

void lz_boxes_sweep(void) {
    g_autoptr(GError) ignored = NULL;
    order(LZ_SWEEP, "", -1, &ignored);
}

LzBox *lz_box_make(const LzPolicy *policy, bool is_warm, GError **error) {
    g_autoptr(LzArena) arena = lz_arena_new();
    const char *id = lz_arena_printf(arena, "%s%s", (char *) lz_arena_keep(arena, lz_text_new_id()), tag);
    int ends[2];
    if (!lz_fd_pair(ends, error))
        return NULL;
    lz_autofd int ours = ends[0];
    lz_autofd int theirs = ends[1];
    lz_autofd int policy_fd = lz_fd_from_text(lz_terms_format(arena, &(LzTerms){*policy, .role = LZ_FOR_SANDBOX}));
    if (!((policy_fd >= 0 && lz_fd_send(ours, "", 1, policy_fd)) || lz_fail(error, errno, "pass on the policy"))
        || !order(is_warm ? LZ_MAKE_WARM : LZ_MAKE_COLD, id, theirs, error))
        return NULL;
    LzBox *box = lz_box_new(g_steal_fd(&ours), id);
    box->card.policy = lz_arena_printf(box->arena, "%s", policy->name);
    box->card.limits = policy->limits;
    box->card.tier = policy->tier;
    box->card.needs_approval = policy->approval;
    return box;
}
