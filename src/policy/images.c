#include "policy/images.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <string.h>

#define HUB "docker.io"
#define DIGEST_PREFIX "sha256:"
#define ALPHANUMERIC G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

enum { MAX_NAME = 255, MAX_TAG = 128, DIGEST_DIGITS = 64 };

static bool consists_of(const char *text, const char *letters) {
    return *text && !text[strspn(text, letters)];
}

static char *cut_at(char *separator) {
    if (!separator)
        return NULL;
    *separator = '\0';
    return separator + 1;
}

/* Docker takes a capital for a sign of one too. Once in small letters, such a name would be of another image. */
static bool names_registry(const char *first) {
    return strpbrk(first, ".:") || g_str_equal(first, "localhost");
}

static void split(LzArena *arena, const char *text, LzReference *out) {
    static const char *const names_of_hub[] = {"index.docker.io", "registry-1.docker.io", NULL};
    char *rest = lz_arena_printf(arena, "%s", text + (g_str_has_prefix(text, "docker://") ? strlen("docker://") : 0));
    *out = (LzReference){.registry = HUB, .digest = cut_at(strchr(rest, '@'))};
    g_autofree char *first = g_strndup(rest, strcspn(rest, "/"));
    if (strchr(rest, '/') && names_registry(first)) {
        out->registry = lz_arena_keep(arena, g_ascii_strdown(first, -1));
        rest += strlen(first) + 1;
    }
    if (g_strv_contains(names_of_hub, out->registry))
        out->registry = HUB;
    out->tag = cut_at(strchr(rest, ':'));
    bool is_official = g_str_equal(out->registry, HUB) && *rest && !strchr(rest, '/');
    out->repository = is_official ? lz_arena_printf(arena, "library/%s", rest) : rest;
}

static bool is_registry(const char *text) {
    const char *end = *text == '[' ? strchr(text, ']') : NULL;
    const char *port = strchr(end ? end : text, ':');
    g_autofree char *host = g_strndup(text, port ? (size_t) (port - text) : strlen(text));
    uint64_t number = 0;
    bool is_host = end ? consists_of(host + 1, G_CSET_DIGITS "abcdef:]") && g_str_has_suffix(host, "]")
                       : consists_of(host, ALPHANUMERIC ".-") && g_ascii_isalnum(*host);
    return is_host && (!port || lz_text_unsigned(port + 1, UINT16_MAX, &number));
}

/* A part that began with a dot could lead the registry's server to another repository. */
static bool is_repository(const char *text, bool is_pattern) {
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    for (char **part = parts; *part; part++)
        if (strchr("._-", **part)
            || !consists_of(*part, is_pattern ? G_CSET_a_2_z G_CSET_DIGITS "._-*" : G_CSET_a_2_z G_CSET_DIGITS "._-"))
            return false;
    return *text;
}

static bool is_tag(const char *text, bool is_pattern) {
    return consists_of(text, is_pattern ? ALPHANUMERIC "._-*" : ALPHANUMERIC "._-") && !strchr(".-", *text)
        && strlen(text) <= MAX_TAG;
}

bool lz_image_is_digest(const char *text) {
    return g_str_has_prefix(text, DIGEST_PREFIX) && strlen(text) == strlen(DIGEST_PREFIX) + DIGEST_DIGITS
        && consists_of(text + strlen(DIGEST_PREFIX), G_CSET_DIGITS "abcdef");
}

static bool check(const LzReference *parts, bool is_pattern, GError **error) {
    const struct {
        bool holds;
        const char *why;
    } mistakes[] = {
        /* Whoever owns a name chooses its address, so no wildcard could be kept from a private one. */
        {is_pattern && strchr(parts->registry, '*'), "a registry must be named in full, without '*'"},
        {!is_registry(parts->registry), "its registry is not HOST or HOST:PORT"},
        {strlen(parts->registry) + strlen(parts->repository) >= MAX_NAME, "its name is longer than 255 bytes"},
        {!is_repository(parts->repository, is_pattern), "its name may have only small letters, digits and . _ - /"},
        {parts->tag && !is_tag(parts->tag, is_pattern), "its tag may have only up to 128 letters, digits and . _ -"},
        {parts->digest && !lz_image_is_digest(parts->digest), "its digest is not sha256: and 64 hexadecimal digits"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++)
        if (mistakes[i].holds)
            return lz_fail(error, 0, "%s", mistakes[i].why);
    return true;
}

static bool parse(LzArena *arena, const char *text, bool is_pattern, LzReference *out, GError **error) {
    split(arena, text, out);
    if (!check(out, is_pattern, error))
        return lz_wrap(error, "'%.300s' is not an image in a registry", text);
    if (out->digest)
        out->tag = NULL;
    else if (!out->tag)
        out->tag = is_pattern && g_str_has_suffix(out->repository, "*") ? "*" : "latest";
    out->text = lz_arena_printf(arena, "%s/%s%c%s", out->registry, out->repository, out->digest ? '@' : ':',
                                out->digest ? out->digest : out->tag);
    return true;
}

bool lz_reference_parse(LzArena *arena, const char *text, LzReference *out, GError **error) {
    return parse(arena, text, false, out, error);
}

bool lz_reference_is_on_loopback(const LzReference *reference) {
    g_autofree char *host = g_strndup(reference->registry, strcspn(reference->registry, ":"));
    struct in_addr address;
    return g_str_equal(host, "localhost") || g_str_has_prefix(reference->registry, "[::1]")
        || (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool finish_pattern(LzArena *arena, void *out, GError **error) {
    const char **text = out;
    LzReference pattern;
    if (!parse(arena, *text, true, &pattern, error))
        return false;
    *text = pattern.text;
    return true;
}

const LzType lz_image_pattern_type = {lz_schema_string, sizeof(char *), NULL, finish_pattern};

/* Part by part, so that no "*" reaches from one into the next. A tag of "*" takes any digest too. */
static bool matches(const LzReference *pattern, const LzReference *reference) {
    if (!g_str_equal(pattern->registry, reference->registry)
        || !g_pattern_match_simple(pattern->repository, reference->repository))
        return false;
    if (pattern->digest)
        return g_strcmp0(pattern->digest, reference->digest) == 0;
    return reference->tag ? g_pattern_match_simple(pattern->tag, reference->tag) : g_str_equal(pattern->tag, "*");
}

bool lz_policy_allows_image(const LzPolicy *policy, const LzReference *reference) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autoptr(GError) ignored = NULL; /* Its own image may be a file. */
    LzReference other;
    LZ_EACH (pattern, policy->images)
        if (parse(arena, *pattern, true, &other, &ignored) && matches(&other, reference))
            return true;
    return policy->root.image && !lz_image_find_transport(policy->root.image)
        && parse(arena, policy->root.image, false, &other, &ignored) && g_str_equal(other.text, reference->text);
}

const char *lz_image_find_transport(const char *text) {
    static const char *const transports[] = {
        "oci", "oci-archive", "docker-archive", "dir", "docker-daemon", "containers-storage", NULL};
    for (const char *const *transport = transports; *transport; transport++)
        if (g_str_has_prefix(text, *transport) && text[strlen(*transport)] == ':')
            return *transport;
    return NULL;
}
