/* Whatever changes in an overlay shows in its upper directory, as an entry or as an entry's ctime. */
#include "base/text.h"
#include "files/walk.h"
#include "policy/apply.h"
#include "sandbox/root.h"

typedef struct {
    bool skips_workspace;
    uint64_t sum;
    unsigned entries;
} Digest;

/* Far more than a root starts with. */
enum { MAX_ENTRIES = 100000 };

static bool add(void *data, const LzNode *node, GError **error) {
    Digest *digest = data;
    g_autofree char *path = g_strconcat("/", node->path, NULL);
    g_autofree char *facts = g_strdup_printf("%s %ju %jd.%ld", path, (uintmax_t) node->st.st_ino,
                                             (intmax_t) node->st.st_ctim.tv_sec, node->st.st_ctim.tv_nsec);
    if ((digest->skips_workspace && lz_text_path_within(path, LZ_WORKSPACE)) || g_str_equal(node->path, "."))
        return true;
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    hash[2 * sizeof digest->sum] = '\0';
    digest->sum += g_ascii_strtoull(hash, NULL, 16);
    return ++digest->entries < MAX_ENTRIES;
}

static bool give_up(void *data, const LzNode *node, LzSkip why, GError **error) {
    return false;
}

/* 0 if it cannot be found. */
static uint64_t find_digest(const LzSandboxRoot *root) {
    Digest digest = {g_str_equal(root->workdir, LZ_WORKSPACE), .sum = 1};
    LzWalk walk = {.visit = add, .skip = give_up, .data = &digest, .max_depth = LZ_MAX_DEPTH};
    return lz_walk(&walk, root->upper_fd, ".", ".", NULL) ? digest.sum : 0;
}

void lz_root_note_start(LzSandboxRoot *root) {
    root->first_digest = find_digest(root);
}

bool lz_root_has_changed(const LzSandboxRoot *root) {
    return !root->first_digest || find_digest(root) != root->first_digest;
}
