/* The TLS certificate and its key. Only their bytes pass through here: it is the API that parses them. */
#include "base/file.h"
#include "daemon/monitor.h"

#include <fcntl.h>

typedef struct {
    char *chain, *key;
} Pair;

static const LzDaemonOptions *options;
static Pair in_force, last_seen;
static LzCertificate latest;

static bool read_pair(Pair *out, GError **error) {
    g_autofree char *chain = lz_file_read(AT_FDCWD, options->certificate, NULL, error);
    g_autofree char *key = chain ? lz_file_read(AT_FDCWD, options->key, NULL, error) : NULL;
    if (!key)
        return false;
    if (!lz_connection_fits(LZ_SETUP, &(LzApiSetup){.url = options->url, .certificate = {chain, key}}))
        return lz_fail(error, 0, "'%s' and '%s' are more than the limit of 1 MiB", options->certificate, options->key);
    *out = (Pair){g_steal_pointer(&chain), g_steal_pointer(&key)};
    return true;
}

static bool are_equal(const Pair *one, const Pair *other) {
    return g_strcmp0(one->chain, other->chain) == 0 && g_strcmp0(one->key, other->key) == 0;
}

static void replace(Pair *pair, Pair other) {
    g_free(pair->chain);
    g_free(pair->key);
    *pair = other;
}

bool lz_certificate_open(const LzDaemonOptions *given, LzCertificate *out_first, GError **error) {
    options = given;
    if (options->certificate && !read_pair(&in_force, error))
        return false;
    *out_first = (LzCertificate){g_strdup(in_force.chain), g_strdup(in_force.key)};
    return true;
}

/* A change counts once two looks agree, since the two files are seldom replaced in one step. */
const LzCertificate *lz_certificate_refresh(void) {
    g_autoptr(GError) ignored = NULL; /* Without the files, all stays as it was. */
    Pair seen = {0};
    if (!options->certificate || !read_pair(&seen, &ignored))
        return NULL;
    if (!are_equal(&seen, &last_seen) || are_equal(&seen, &in_force)) {
        replace(&last_seen, seen);
        return NULL;
    }
    replace(&in_force, seen);
    latest = (LzCertificate){in_force.chain, in_force.key};
    return &latest;
}

const LzCertificate *lz_certificate_latest(void) {
    return latest.chain ? &latest : NULL;
}
