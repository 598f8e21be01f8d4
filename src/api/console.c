/* GET /. The page sends the token itself, in a header. A browser adds that to no other site's requests, as it would a
 * cookie. The page holds no data, so without a token it is the sign-in form. */
#include "api/admin.h"

#include <string.h>

extern const LzPair lz_served_files[]; /* Made by the build. */

static const char *find_file(const char *name) {
    const LzPair *file = lz_served_files;
    while (!g_str_equal(file->key, name))
        file++;
    return file->value;
}

/* Puts a file between its tags, and returns the hash by which the browser is to know it. */
static const char *insert(LzArena *arena, GString *page, const char *tag, const char *name) {
    const char *text = find_file(name);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[32];
    g_checksum_update(checksum, (const guchar *) text, -1);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    g_string_replace(page, lz_arena_printf(arena, "<%s></%s>", tag, tag),
                     lz_arena_printf(arena, "<%s>%s</%s>", tag, text, tag), 1);
    return lz_arena_keep(arena, g_base64_encode(digest, sizeof digest));
}

bool lz_route_console(LzHttpRequest *request, GError **error) {
    GString *page = g_string_new(find_file("console/page.html"));
    const char *style = insert(request->arena, page, "style", "console/page.css");
    const char *script = insert(request->arena, page, "script", "console/page.js");
    lz_http_set_header(
        request, "Content-Security-Policy",
        lz_arena_printf(request->arena,
                        "default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; connect-src 'self'; "
                        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                        "require-trusted-types-for 'script'",
                        script, style));
    lz_http_set_header(request, "Cross-Origin-Opener-Policy", "same-origin");
    if (request->role != LZ_ADMIN)
        lz_http_set_header(request, "WWW-Authenticate", "Bearer");
    lz_http_answer(request, request->role == LZ_ADMIN ? 200 : LZ_FAULT_UNKNOWN_CALLER, "text/html; charset=utf-8",
                   g_string_free_to_bytes(page));
    return true;
}

bool lz_route_description(LzHttpRequest *request, GError **error) {
    const char *text = find_file("api/openapi.yaml");
    lz_http_answer(request, 200, "application/yaml", g_bytes_new_static(text, strlen(text)));
    return true;
}
