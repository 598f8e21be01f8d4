/* DATA/recent/AGENT: a header, and then a ring of runs. */
#include "events/recent.h"
#include "base/file.h"
#include "base/patience.h"
#include "events/session.h"

#include <sys/file.h>
#include <sys/stat.h>

#define RECENT "recent"
enum { VERSION = 1 };

typedef struct {
    uint32_t version;
    uint32_t next; /* The slot of the next run. */
    int64_t needed_until;
} Header;

static char *path_of(const char *agent) {
    g_autofree char *name = g_uri_escape_string(agent, ":", false);
    return g_build_filename(RECENT, name, NULL);
}

static off_t offset_of(size_t slot) {
    return (off_t) (sizeof(Header) + slot * sizeof(LzRecentRun));
}

static bool read_header(int fd, Header *out) {
    return pread(fd, out, sizeof *out, 0) == sizeof *out && out->version == VERSION && out->next < LZ_MAX_RECENT;
}

/* Returns the locked file, or -1. One that a crash has damaged starts anew. */
static int open_to_write(int data_fd, const char *agent, Header *out) {
    g_autofree char *path = path_of(agent);
    LzPatience patience = {0};
    mkdirat(data_fd, RECENT, 0700);
    do {
        struct stat st;
        lz_autofd int fd = openat(data_fd, path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0)
            return -1;
        if (flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &st) < 0 || st.st_nlink == 0)
            continue;
        if (read_header(fd, out))
            return g_steal_fd(&fd);
        *out = (Header){.version = VERSION};
        return st.st_size == 0 || ftruncate(fd, 0) == 0 ? g_steal_fd(&fd) : -1;
    } while (lz_patience_wait(&patience));
    return -1;
}

static uint32_t take_slot(Header *header) {
    uint32_t slot = header->next;
    header->next = (slot + 1) % LZ_MAX_RECENT;
    return slot;
}

static bool write_run(int fd, Header *header, size_t slot, const LzRecentRun *run, int64_t needed_until) {
    header->needed_until = MAX(header->needed_until, needed_until);
    return pwrite(fd, run, sizeof *run, offset_of(slot)) == sizeof *run
        && pwrite(fd, header, sizeof *header, 0) == sizeof *header;
}

bool lz_recent_add(int data_fd, const char *agent, const LzRecentRun *run, int64_t needed_until) {
    Header header;
    lz_autofd int fd = open_to_write(data_fd, agent, &header);
    return fd >= 0 && write_run(fd, &header, take_slot(&header), run, needed_until);
}

/* A container's id may be used again, but only once its earlier run is decided. */
static bool is_same(const LzRecentRun *known, const LzRecentRun *run) {
    return known->id_hash == run->id_hash
        && (known->outcome == LZ_RUN_UNDECIDED || (run->started && known->decided >= run->started));
}

/* Looks from the slot before end down to first, a piece at a time, since most runs are among the latest. Returns -1 if
 * it is not there. */
static int find_slot(int fd, int first, int end, const LzRecentRun *run) {
    LzRecentRun piece[128];
    while (end > first) {
        int start = MAX(first, end - (int) G_N_ELEMENTS(piece));
        ssize_t size = pread(fd, piece, (size_t) (end - start) * sizeof *piece, offset_of((size_t) start));
        for (int i = (int) (size / (ssize_t) sizeof *piece); i-- > 0;)
            if (is_same(&piece[i], run))
                return start + i;
        end = start;
    }
    return -1;
}

bool lz_recent_decide(int data_fd, const char *agent, const LzRecentRun *run, int64_t needed_until) {
    Header header;
    lz_autofd int fd = open_to_write(data_fd, agent, &header);
    if (fd < 0)
        return false;
    int slot = find_slot(fd, 0, (int) header.next, run);
    if (slot < 0)
        slot = find_slot(fd, (int) header.next, LZ_MAX_RECENT, run);
    if (slot >= 0)
        return write_run(fd, &header, (size_t) slot, run, needed_until);
    return run->outcome == LZ_RUN_NEVER_BEGAN || write_run(fd, &header, take_slot(&header), run, needed_until);
}

LzRecentRuns lz_recent_read(LzArena *arena, int data_fd, const char *agent) {
    g_autofree char *path = path_of(agent);
    lz_autofd int fd = openat(data_fd, path, O_RDONLY | O_CLOEXEC);
    Header header;
    if (!read_header(fd, &header))
        return (LzRecentRuns){0};
    LzRecentRun *runs = lz_arena_array(arena, LzRecentRun, LZ_MAX_RECENT + 1);
    ssize_t size = pread(fd, runs, LZ_MAX_RECENT * sizeof *runs, offset_of(0));
    return (LzRecentRuns){runs, (size_t) MAX(size, 0) / sizeof *runs};
}

void lz_recent_clear(int data_fd, const char *agent) {
    g_autofree char *path = path_of(agent);
    unlinkat(data_fd, path, 0);
}

static bool is_needed(int data_fd, int fd, const char *name) {
    g_autofree char *agent = g_uri_unescape_string(name, NULL);
    Header header;
    return agent && read_header(fd, &header) && header.needed_until > g_get_real_time()
        && !lz_session_has_ended(data_fd, agent);
}

void lz_recent_sweep(int data_fd) {
    lz_autofd int dir_fd = openat(data_fd, RECENT, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_auto(GStrv) names = lz_file_list(dir_fd, ".", DT_REG, NULL);
    for (char **name = names; name && *name; name++) {
        lz_autofd int fd = openat(dir_fd, *name, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && !is_needed(data_fd, fd, *name))
            unlinkat(dir_fd, *name, 0);
    }
}
