/* The kernel's formats, with the lines that free, top, ps, psutil and libuv look for. */
#include "warden/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

char *lz_view_format_meminfo(const LzView *view) {
    const LzMemoryUse *use = &view->memory;
    int64_t unused = MAX(view->memory_limit - use->total, 0);
    int64_t reclaimable = MAX(use->cached - use->shared, 0); /* Files in a tmpfs cannot be dropped. */
    const struct {
        const char *key;
        int64_t bytes;
    } lines[] = {
        {"MemTotal:", view->memory_limit},
        {"MemFree:", unused},
        {"MemAvailable:", MIN(unused + reclaimable, view->memory_limit)},
        {"Buffers:", 0},
        {"Cached:", use->cached},
        {"SwapCached:", 0},
        {"Active:", MAX(use->total - reclaimable, 0)},
        {"Inactive:", reclaimable},
        {"SwapTotal:", 0},
        {"SwapFree:", 0},
        {"Shmem:", use->shared},
        {"Slab:", 0},
        {"SReclaimable:", 0},
    };
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) /* Of one length, so that a reader never gets a stray end. */
        g_string_append_printf(text, "%-14s%10" PRId64 " kB\n", lines[i].key, lines[i].bytes >> 10);
    return g_string_free(text, false);
}

static void append_times(GString *text, const LzView *view, int64_t cpu_count) {
    g_string_append_printf(text, " %" PRId64 " 0 0 %" PRId64 " 0 0 0 0 0 0\n", view->busy_ticks * cpu_count,
                           view->idle_ticks * cpu_count);
}

char *lz_view_format_stat(const LzView *view, int64_t boot_time) {
    GString *text = g_string_new("cpu ");
    append_times(text, view, view->cpu_count);
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &view->cpus)) {
            g_string_append_printf(text, "cpu%u", cpu);
            append_times(text, view, 1);
        }
    g_string_append_printf(text,
                           "intr 0\nctxt 0\nbtime %" PRId64 "\nprocesses 0\nprocs_running 1\nprocs_blocked 0\n"
                           "softirq 0 0 0 0 0 0 0 0 0 0 0\n",
                           boot_time);
    return g_string_free(text, false);
}

/* Some machines add a paragraph that is about no one CPU. */
static bool shows_paragraph(const LzView *view, const char *paragraph) {
    const char *colon = strchr(paragraph, ':');
    if (!colon || !g_str_has_prefix(paragraph, "processor"))
        return *paragraph;
    return CPU_ISSET(strtoul(colon + 1, NULL, 10), &view->cpus);
}

char *lz_view_format_cpuinfo(const LzView *view, const char *of_machine) {
    g_auto(GStrv) paragraphs = g_strsplit(of_machine, "\n\n", -1);
    GString *text = g_string_new(NULL);
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        if (shows_paragraph(view, *paragraph))
            g_string_append_printf(text, "%s%s", *paragraph, paragraph[1] ? "\n\n" : "");
    return g_string_free(text, false);
}

char *lz_view_format_online(const LzView *view) {
    GString *text = g_string_new(NULL);
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &view->cpus))
            continue;
        if (cpu == 0 || !CPU_ISSET(cpu - 1, &view->cpus))
            g_string_append_printf(text, "%s%u", text->len ? "," : "", cpu);
        else if (!CPU_ISSET(cpu + 1, &view->cpus))
            g_string_append_printf(text, "-%u", cpu);
    }
    return g_string_free(g_string_append_c(text, '\n'), false);
}
