#include "base/text.h"
#include "cgroup/files.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *file, *key;
    uint64_t scale;
} Source;

/* A table of these ends with a zeroed row. A counter that the kernel lacks is left out. */
typedef struct {
    const char *name;
    Source v1, v2;
} Counter;

enum { TICK_NS = 10000000, US_NS = 1000 };

static const Counter cpu_usage[] = {
    {"total", {"cpuacct.usage", NULL, 1}, {"cpu.stat", "usage_usec", US_NS}},
    {"kernel", {"cpuacct.stat", "system", TICK_NS}, {"cpu.stat", "system_usec", US_NS}},
    {"user", {"cpuacct.stat", "user", TICK_NS}, {"cpu.stat", "user_usec", US_NS}},
    {0},
};

static const Counter cpu_throttling[] = {
    {"periods", {"cpu.stat", "nr_periods", 1}, {"cpu.stat", "nr_periods", 1}},
    {"throttledPeriods", {"cpu.stat", "nr_throttled", 1}, {"cpu.stat", "nr_throttled", 1}},
    {"throttledTime", {"cpu.stat", "throttled_time", 1}, {"cpu.stat", "throttled_usec", US_NS}},
    {0},
};

static const Counter memory_cache[] = {{"cache", {"memory.stat", "cache", 1}, {"memory.stat", "file", 1}}, {0}};

/* Their file names follow a prefix. */
static const Counter usage[] = {
    {"limit", {"limit_in_bytes", NULL, 1}, {"max", NULL, 1}},
    {"usage", {"usage_in_bytes", NULL, 1}, {"current", NULL, 1}},
    {"max", {"max_usage_in_bytes", NULL, 1}, {"peak", NULL, 1}},
    {"failcnt", {"failcnt", NULL, 1}, {"events", "max", 1}},
    {0},
};

static void write_counters(const LzCgroup *cgroup, const char *prefix, const Counter *counters, LzWriter *writer) {
    for (const Counter *counter = counters; counter->name; counter++) {
        const Source *source = cgroup->v2 ? &counter->v2 : &counter->v1;
        g_autofree char *file = g_strconcat(prefix, source->file, NULL);
        uint64_t value = 0;
        if (lz_cgroup_read_number(lz_cgroup_dir_of(cgroup, file), file, source->key, &value))
            lz_writer_number(writer, counter->name, value * source->scale);
    }
}

static void write_group(const LzCgroup *cgroup, const char *name, const char *prefix, const Counter *counters,
                        LzWriter *writer) {
    lz_writer_object(writer, name);
    write_counters(cgroup, prefix, counters, writer);
    lz_writer_object_end(writer);
}

static char **read_parts(const LzCgroup *cgroup, const char *file, const char *separator) {
    g_autofree char *text = lz_cgroup_read(lz_cgroup_dir_of(cgroup, file), file);
    return g_strsplit(text ? text : "", separator, -1);
}

static void write_cpu(const LzCgroup *cgroup, LzWriter *writer) {
    g_auto(GStrv) per_cpu = read_parts(cgroup, "cpuacct.usage_percpu", " ");
    lz_writer_object(writer, "cpu");
    lz_writer_object(writer, "usage");
    write_counters(cgroup, "", cpu_usage, writer);
    if (*per_cpu) {
        lz_writer_array(writer, "percpu");
        for (char **time = per_cpu; *time; time++)
            lz_writer_number(writer, NULL, strtoull(*time, NULL, 10));
        lz_writer_array_end(writer);
    }
    lz_writer_object_end(writer);
    write_group(cgroup, "throttling", "", cpu_throttling, writer);
    lz_writer_object_end(writer);
}

static void write_memory(const LzCgroup *cgroup, LzWriter *writer) {
    g_auto(GStrv) lines = read_parts(cgroup, "memory.stat", "\n");
    lz_writer_object(writer, "memory");
    write_counters(cgroup, "", memory_cache, writer);
    write_group(cgroup, "usage", "memory.", usage, writer);
    write_group(cgroup, "swap", cgroup->v2 ? "memory.swap." : "memory.memsw.", usage, writer);
    write_group(cgroup, "kernel", "memory.kmem.", usage, writer);
    write_group(cgroup, "kernelTCP", "memory.kmem.tcp.", usage, writer);
    lz_writer_object(writer, "raw");
    for (char **line = lines; *line; line++) {
        char *value = *line;
        const char *key = strsep(&value, " ");
        lz_writer_number(writer, key, value ? strtoull(value, NULL, 10) : 0);
    }
    lz_writer_object_end(writer);
    lz_writer_object_end(writer);
}

static void write_pids(const LzCgroup *cgroup, LzWriter *writer) {
    const LzCgroupDir *dir = lz_cgroup_find(cgroup, "pids");
    uint64_t value = 0;
    lz_writer_object(writer, "pids");
    if (lz_cgroup_read_number(dir, "pids.current", NULL, &value))
        lz_writer_number(writer, "current", value);
    if (lz_cgroup_read_number(dir, "pids.max", NULL, &value) && value != UINT64_MAX)
        lz_writer_number(writer, "limit", value);
    lz_writer_object_end(writer);
}

static void write_disk_entry(const char *disk, const char *operation, const char *value, LzWriter *writer) {
    lz_writer_object(writer, NULL);
    lz_writer_number(writer, "major", strtoull(disk, NULL, 10));
    lz_writer_number(writer, "minor", strtoull(strchr(disk, ':') + 1, NULL, 10));
    lz_writer_string(writer, "op", operation);
    lz_writer_number(writer, "value", strtoull(value, NULL, 10));
    lz_writer_object_end(writer);
}

/* v1 has lines such as "8:0 Read 512", and v2 "8:0 rbytes=512 wbytes=0 rios=1 wios=0". */
static void write_disks(const LzCgroup *cgroup, const char *name, const char *v1_file, const char *v2_unit,
                        LzWriter *writer) {
    g_auto(GStrv) lines = read_parts(cgroup, cgroup->v2 ? "io.stat" : v1_file, "\n");
    lz_writer_array(writer, name);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit_set(*line, " =", -1);
        for (size_t i = 1; words[0] && strchr(words[0], ':') && words[i] && words[i + 1]; i += 2)
            if (!cgroup->v2)
                write_disk_entry(words[0], words[i], words[i + 1], writer);
            else if ((words[i][0] == 'r' || words[i][0] == 'w') && g_str_equal(words[i] + 1, v2_unit))
                write_disk_entry(words[0], words[i][0] == 'r' ? "Read" : "Write", words[i + 1], writer);
    }
    lz_writer_array_end(writer);
}

static void write_hugetlb(const LzCgroup *cgroup, LzWriter *writer) {
    const LzCgroupDir *dir = lz_cgroup_find(cgroup, "hugetlb");
    g_auto(GStrv) files = dir ? lz_file_list(AT_FDCWD, dir->path, DT_REG, NULL) : NULL;
    lz_writer_object(writer, "hugetlb");
    for (char **file = files; file && *file; file++) {
        g_auto(GStrv) parts = g_strsplit(*file, ".", 3);
        if (g_strv_length(parts) < 3 || !g_str_equal(parts[0], "hugetlb")
            || !g_str_equal(parts[2], cgroup->v2 ? "max" : "failcnt"))
            continue;
        g_autofree char *prefix = g_strdup_printf("hugetlb.%s.", parts[1]);
        write_group(cgroup, parts[1], prefix, usage, writer);
    }
    lz_writer_object_end(writer);
}

void lz_cgroup_write_stats(const LzCgroup *cgroup, LzWriter *writer) {
    write_cpu(cgroup, writer);
    write_memory(cgroup, writer);
    write_pids(cgroup, writer);
    lz_writer_object(writer, "blkio");
    write_disks(cgroup, "ioServiceBytesRecursive", "blkio.throttle.io_service_bytes_recursive", "bytes", writer);
    write_disks(cgroup, "ioServicedRecursive", "blkio.throttle.io_serviced_recursive", "ios", writer);
    lz_writer_object_end(writer);
    write_hugetlb(cgroup, writer);
}
