#include "linux/proc_stat.h"
#include "base/file.h"

#include <stdlib.h>
#include <string.h>

bool lz_proc_stat_read(const char *process, LzProcStat *out, GError **error) {
    enum { NAME = 2 }; /* It may hold anything, so the others are counted from its end. */
    g_autofree char *path = g_strdup_printf("/proc/%s/stat", process);
    g_autofree char *text = lz_file_read(AT_FDCWD, path, NULL, error);
    if (!text)
        return false;
    char *rest = strrchr(text, ')');
    *out = (LzProcStat){0};
    for (size_t field = NAME; field < LZ_STAT_FIELDS; field++) {
        if (!rest)
            return lz_fail(error, 0, "'%s' is cut short", path);
        out->fields[field] = strtoull(strsep(&rest, " "), NULL, 10);
    }
    return true;
}
