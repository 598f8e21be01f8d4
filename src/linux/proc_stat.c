#include "linux/proc_stat.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>

/* Some of the others are words, or may be negative. */
static bool is_named(size_t field) {
    return field == LZ_STAT_FLAGS || field == LZ_STAT_START_TIME
        || (field >= LZ_STAT_START_CODE && field <= LZ_STAT_START_STACK) || field >= LZ_STAT_START_DATA;
}

bool lz_proc_stat_read(const char *process, LzProcStat *out, GError **error) {
    enum { NAME = 2 }; /* It may hold anything, so the others are counted from its end. */
    g_autofree char *path = g_strdup_printf("/proc/%s/stat", process);
    g_autofree char *text = lz_file_read(AT_FDCWD, path, NULL, error);
    if (!text)
        return false;
    char *rest = strrchr(text, ')');
    *out = (LzProcStat){0};
    for (size_t field = NAME; field < LZ_STAT_FIELDS; field++) {
        const char *word = strsep(&rest, " ");
        if (!word || (is_named(field) && !lz_text_unsigned(word, UINT64_MAX, &out->fields[field])))
            return lz_fail(error, 0, "'%s' is cut short", path);
    }
    return true;
}
