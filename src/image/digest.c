#include "image/image.h"

#include <gnutls/crypto.h>

enum { SIZE = 32 };

LzDigest *lz_digest_new(void) {
    gnutls_hash_hd_t digest = NULL;
    if (gnutls_hash_init(&digest, GNUTLS_DIG_SHA256) < 0)
        g_error("GnuTLS has no SHA-256");
    return digest;
}

void lz_digest_add(LzDigest *digest, const void *data, size_t size) {
    gnutls_hash(digest, data, size);
}

char *lz_digest_finish(LzDigest *digest) {
    unsigned char bytes[SIZE];
    GString *digits = g_string_new(NULL);
    gnutls_hash_deinit(digest, bytes);
    for (size_t i = 0; i < SIZE; i++)
        g_string_append_printf(digits, "%02x", bytes[i]);
    return g_string_free(digits, false);
}
