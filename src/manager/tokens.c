#include "base/file.h"
#include "manager/http.h"

#include <string.h>

enum { SHORTEST = 16 };

static LzArena *arena;
static GHashTable *by_digest; /* So the time that a lookup takes tells nothing of a token. */

static bool finish_token(LzArena *unused, void *out, GError **error) {
    const LzToken *token = out;
    if (!lz_policy_is_name(token->agent))
        return lz_fail(error, 0, "agent: '%s' is not a name: use letters, digits, - and _", token->agent);
    return (strlen(token->token) >= SHORTEST
            && !token->token[strspn(token->token, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._~+/=")])
        || lz_fail(error, 0, "token: it needs at least %d of the characters A-Z a-z 0-9 - . _ ~ + / =", SHORTEST);
}

static const LzField token_fields[] = {
    {"agent", &lz_string, offsetof(LzToken, agent), LZ_REQUIRED},
    {"token", &lz_string, offsetof(LzToken, token), LZ_REQUIRED},
    {"policies", &lz_strings, offsetof(LzToken, policies), LZ_REQUIRED},
    {0},
};

static bool read_tokens(const char *path, GError **error) {
    LZ_LIST(LzToken) tokens = {0};
    size_t size = 0;
    g_autofree char *text = lz_file_read(AT_FDCWD, path, &size, error);
    const LzJson *json = text ? lz_yaml_parse(arena, text, size, error) : NULL;
    if (!json
        || !lz_schema_read_strictly(arena, LZ_ARRAY(LZ_FINISHED(LzToken, token_fields, finish_token)), json, &tokens,
                                    error))
        return false;
    LZ_EACH (token, tokens)
        if (!g_hash_table_insert(by_digest, g_compute_checksum_for_string(G_CHECKSUM_SHA256, token->token, -1), token))
            return lz_fail(error, 0, "the token of '%s' is given twice", token->agent);
    return true;
}

bool lz_tokens_load(const char *path, GError **error) {
    g_clear_pointer(&by_digest, g_hash_table_unref);
    g_clear_pointer(&arena, lz_arena_free);
    arena = lz_arena_new();
    by_digest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (read_tokens(path, error))
        return true;
    g_hash_table_remove_all(by_digest);
    return lz_wrap(error, "--tokens '%s'", path);
}

const LzToken *lz_tokens_find(const char *bearer) {
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, bearer, -1);
    return g_hash_table_lookup(by_digest, digest);
}
