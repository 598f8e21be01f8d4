#include "execution/cell.h"

#include <string.h>

enum { MAX_CODE = 256 << 10, MAX_BUNDLES = 1000 };

bool lz_cell_prepare(LzExecution *execution, const char *code, const char *language, const char *context,
                     GError **error) {
    execution->start.command =
        lz_strings_join(execution->arena, LZ_STRINGS(language ? language : ""), LZ_STRINGS(code));
    execution->start.context = context ? context : "";
    return strlen(code) <= MAX_CODE
        || lz_fail(error, -LZ_FAULT_REQUEST, "code: more than %d KiB; write it to a file, and run that",
                   MAX_CODE >> 10);
}

static void take_line(LzArena *arena, const char *line, size_t size, LzCellResults *results) {
    g_autoptr(GError) ignored = NULL;
    bool is_bundle = *line == 'R' || *line == 'V';
    if (size < strlen("R{}") || line[1] != '{'
        || !(is_bundle ? results->bundles.count < MAX_BUNDLES : *line == 'E' && !results->error)
        || !g_utf8_validate_len(line, size, NULL))
        return;
    const LzJson *json = lz_json_parse(arena, line + 1, size - 1, &ignored);
    if (json && is_bundle)
        lz_list_append(arena, results->bundles,
                       ((LzBundle){lz_arena_keep(arena, g_strndup(line + 1, size - 1)), json}));
    if (json && *line == 'V')
        results->value = lz_json_text(json, "text/plain");
    if (*line == 'E')
        results->error = json;
}

LzCellResults lz_cell_read(LzArena *arena, const LzExecution *execution) {
    LzCellResults results = {0};
    const char *text = (const char *) execution->results->data;
    for (size_t at = 0, size = execution->results->len; at < size;) {
        const char *end = memchr(text + at, '\n', size - at);
        if (!end)
            break;
        take_line(arena, text + at, (size_t) (end - text) - at, &results);
        at = (size_t) (end - text) + 1;
    }
    return results;
}
