/* GET /. The page sends the token itself, in a header. A browser adds that to no other site's requests, as it would a
 * cookie. The page holds no data, so without a token it is the sign-in form. */
#include "api/admin.h"

extern const LzPair lz_served_files[]; /* Made by the build. */

const char *lz_served_find(const char *name) {
    const LzPair *file = lz_served_files;
    while (!g_str_equal(file->key, name))
        file++;
    return file->value;
}

/* Puts a file between its tags, and returns the hash by which the browser is to know it. */
static const char *insert(LzArena *arena, GString *page, const char *tag, const char *name) {
    const char *text = lz_served_find(name);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[32];
    g_checksum_update(checksum, (const guchar *) text, -1);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    g_string_replace(page, lz_arena_printf(arena, "<%s></%s>", tag, tag),
                     lz_arena_printf(arena, "<%s>%s</%s>", tag, text, tag), 1);
    return lz_arena_keep(arena, g_base64_encode(digest, sizeof digest));
}

bool lz_route_console(LzExchange *exchange, GError **error) {
    SoupMessageHeaders *headers = soup_server_message_get_response_headers(exchange->message);
    GString *page = g_string_new(lz_served_find("console/page.html"));
    const char *style = insert(exchange->arena, page, "style", "console/page.css");
    const char *script = insert(exchange->arena, page, "script", "console/page.js");
    soup_message_headers_replace(
        headers, "Content-Security-Policy",
        lz_arena_printf(exchange->arena,
                        "default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; connect-src 'self'; "
                        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                        "require-trusted-types-for 'script'",
                        script, style));
    soup_message_headers_replace(headers, "Cross-Origin-Opener-Policy", "same-origin");
    if (exchange->role != LZ_ADMIN)
        soup_message_headers_replace(headers, "WWW-Authenticate", "Bearer");
    lz_exchange_end(exchange, exchange->role == LZ_ADMIN ? SOUP_STATUS_OK : SOUP_STATUS_UNAUTHORIZED,
                    "text/html; charset=utf-8", g_string_free_to_bytes(page));
    return true;
}
