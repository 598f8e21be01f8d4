/* Whoever has the most loses first, so a flood pushes out only its own kind from its own caller. */
#include "events/kept.h"

#define LINE(lines, index) (&g_array_index(lines, LzKeptLine, index))

static size_t total_size(const GArray *lines) {
    size_t total = 0;
    for (guint i = 0; i < lines->len; i++)
        total += LINE(lines, i)->size;
    return total;
}

static GHashTable *new_sizes(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* The bytes so far of the lines that have this one's event and this owner. */
static size_t *size_of(GHashTable *sizes, const LzKeptLine *line, const char *owner) {
    g_autofree char *key = g_strconcat(line->event, " ", owner, NULL);
    size_t *size = g_hash_table_lookup(sizes, key);
    if (!size) {
        size = g_new0(size_t, 1);
        g_hash_table_insert(sizes, g_steal_pointer(&key), size);
    }
    return size;
}

/* A sandbox keeps its first lines, which tell how it began. Its ends have room of their own, since they sum up all
 * attempts: one that follows a flood of others is in no other line. */
static void trim_sandboxes(GArray *lines) {
    g_autoptr(GHashTable) sizes = new_sizes();
    g_autoptr(GHashTable) sizes_of_ends = new_sizes();
    guint count = 0;
    for (guint i = 0; i < lines->len; i++) {
        const LzKeptLine *line = LINE(lines, i);
        size_t *size = size_of(line->is_end ? sizes_of_ends : sizes, line, line->id);
        *size += line->size;
        if (!line->id || *size <= LZ_KEPT_PER_SANDBOX)
            *LINE(lines, count++) = *line;
    }
    g_array_set_size(lines, count);
}

static size_t size_under_cap(GHashTable *sizes, size_t cap) {
    GHashTableIter each;
    void *size = NULL;
    size_t total = 0;
    g_hash_table_iter_init(&each, sizes);
    while (g_hash_table_iter_next(&each, NULL, &size))
        total += MIN(*(size_t *) size, cap);
    return total;
}

/* The most that each may have, for all of them to fit. */
static size_t find_cap(GHashTable *sizes, size_t budget) {
    size_t fits = 0, too_much = budget + 1;
    while (too_much - fits > 1) {
        size_t cap = (fits + too_much) / 2;
        if (size_under_cap(sizes, cap) <= budget)
            fits = cap;
        else
            too_much = cap;
    }
    return fits;
}

/* A caller keeps its newest lines. */
static void trim_callers(GArray *lines, size_t budget) {
    g_autoptr(GHashTable) sizes = new_sizes();
    for (guint i = 0; i < lines->len; i++)
        *size_of(sizes, LINE(lines, i), LINE(lines, i)->caller) += LINE(lines, i)->size;
    size_t cap = find_cap(sizes, budget), total = total_size(lines);
    guint count = 0;
    for (guint i = 0; i < lines->len; i++) {
        const LzKeptLine *line = LINE(lines, i);
        size_t *size = size_of(sizes, line, line->caller);
        if (*size > cap && total > budget) {
            *size -= line->size;
            total -= line->size;
        } else {
            *LINE(lines, count++) = *line;
        }
    }
    g_array_set_size(lines, count);
}

void lz_kept_trim(GArray *lines, size_t budget) {
    if (total_size(lines) > budget)
        trim_sandboxes(lines);
    if (total_size(lines) > budget)
        trim_callers(lines, budget);
}
