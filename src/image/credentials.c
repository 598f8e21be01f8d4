/* A registry's credentials, from where `podman login` and `docker login` leave them. */
#include "base/file.h"
#include "image/image.h"

#include <stdlib.h>
#include <string.h>

/* Each is a variable, what stands in for it, and what follows. */
static LzStrings list_files(LzArena *arena) {
    const char *home = getenv("HOME") ? getenv("HOME") : "/root";
    const char *const places[][3] = {
        {"REGISTRY_AUTH_FILE", NULL, ""},
        {"XDG_RUNTIME_DIR", lz_arena_printf(arena, "/run/user/%u", getuid()), "/containers/auth.json"},
        {"", lz_arena_printf(arena, "/run/containers/%u", getuid()), "/auth.json"},
        {"XDG_CONFIG_HOME", lz_arena_printf(arena, "%s/.config", home), "/containers/auth.json"},
        {"DOCKER_CONFIG", lz_arena_printf(arena, "%s/.docker", home), "/config.json"},
    };
    LzStrings files = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *given = getenv(places[i][0]), *start = given && *given ? given : places[i][1];
        if (start)
            lz_list_append(arena, files, lz_arena_printf(arena, "%s%s", start, places[i][2]));
    }
    return files;
}

/* A key may be a URL, or name a repository too. */
static bool is_for(const char *key, const char *registry) {
    const char *start = strstr(key, "://") ? strstr(key, "://") + strlen("://") : key;
    g_autofree char *host = g_strndup(start, strcspn(start, "/"));
    return g_ascii_strcasecmp(host, registry) == 0
        || (g_str_equal(registry, "docker.io") && g_str_has_suffix(host, ".docker.io"));
}

/* NULL if it has none. */
static char *select_entries(const LzJson *auths, const char *registry) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    bool has_any = false;
    lz_writer_object(writer, NULL);
    lz_writer_object(writer, "auths");
    LZ_EACH_CHILD (entry, auths) {
        if (!is_for(entry->key, registry) || !*lz_json_text(entry, "auth"))
            continue;
        has_any = true;
        lz_writer_object(writer, entry->key);
        lz_writer_string(writer, "auth", lz_json_text(entry, "auth"));
        lz_writer_string(writer, "identitytoken", lz_json_text(entry, "identitytoken"));
        lz_writer_object_end(writer);
    }
    lz_writer_object_end(writer);
    lz_writer_object_end(writer);
    g_autofree char *text = lz_writer_finish(writer);
    return has_any ? g_steal_pointer(&text) : NULL;
}

bool lz_image_find_credentials(LzArena *arena, const char *registry, const char **out, GError **error) {
    LzStrings files = list_files(arena);
    *out = NULL;
    for (size_t i = 0; i < files.count && !*out; i++) {
        size_t size = 0;
        g_autofree char *text = lz_file_read(AT_FDCWD, files.items[i], &size, error);
        if (!text && !lz_forgive(error, ENOENT) && !lz_forgive(error, EACCES))
            return false;
        const LzJson *json = size ? lz_json_parse(arena, text, size, error) : NULL;
        if (size && !json)
            return lz_wrap(error, "'%s'", files.items[i]);
        const LzJson *auths = lz_json_member(json, "auths");
        if (auths && auths->kind == LZ_JSON_OBJECT)
            *out = lz_arena_keep(arena, select_entries(auths, registry));
    }
    *out = *out ? *out : "{}";
    return true;
}
