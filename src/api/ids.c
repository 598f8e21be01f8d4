/* On disk, so that a restart does not let a run be repeated. man/lazaret-state.5.md has the format. */
#include "api/execution.h"
#include "api/http.h"
#include "base/file.h"

#include <string.h>
#include <sys/stat.h>

enum { KEPT_SECONDS = 24 * 3600 };

static int dir_fd = -1;

bool lz_ids_open(const char *data, GError **error) {
    g_autofree char *path = g_build_filename(data, "runs", NULL);
    dir_fd = g_mkdir_with_parents(path, 0700) < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return dir_fd >= 0 || lz_fail(error, errno, "make '%s'", path);
}

bool lz_ids_put(const char *key, const char *sandbox, const char *digest, GError **error) {
    g_autofree char *text = g_strdup_printf("%s %s", sandbox, digest);
    return lz_file_publish(dir_fd, key, text, strlen(text), 0600, error) || lz_wrap(error, "record the run's id");
}

bool lz_ids_get(LzArena *arena, const char *key, const char **out_sandbox, const char **out_digest, GError **error) {
    char *text = lz_arena_keep(arena, lz_file_read(dir_fd, key, NULL, error));
    *out_sandbox = strsep(&text, " ");
    *out_digest = text;
    return *out_sandbox || lz_forgive(error, ENOENT);
}

void lz_ids_drop(const char *key) {
    unlinkat(dir_fd, key, 0);
}

void lz_ids_forget_old(void) {
    g_auto(GStrv) keys = lz_file_list(dir_fd, ".", DT_REG, NULL);
    struct stat st;
    for (char **key = keys; key && *key; key++)
        if (fstatat(dir_fd, *key, &st, 0) == 0 && st.st_mtime < time(NULL) - KEPT_SECONDS)
            unlinkat(dir_fd, *key, 0);
}
