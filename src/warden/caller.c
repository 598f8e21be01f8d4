#include "warden/caller.h"
#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

/* The first few faults are not worth measuring. The most is for a workload that hides the growth of its page tables, by
 * freeing others at the same moment. */
enum { UNMEASURED_FAULTS = 256, MAX_FAULTS = 16384, MAX_BYTES = 16 << 20, LEVELS = 4 };

typedef enum { READ, WRITE } Direction;

/* If so, its number has not passed to another process. */
static bool still_waits(const LzCaller *caller) {
    return ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->call.id) == 0;
}

static int open_in_proc(const LzCaller *caller, const char *name, int flags) {
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%u/%s", caller->call.pid, name);
    lz_autofd int fd = open(path, flags | O_CLOEXEC);
    return fd >= 0 && still_waits(caller) ? g_steal_fd(&fd) : -1;
}

int lz_caller_open(const LzCaller *caller) {
    return open_in_proc(caller, "", O_RDONLY | O_DIRECTORY);
}

/* Root uses a file, which cannot come to mean another process. An ordinary user may not open that of its leased id, but
 * as the owner of the user namespace it may use the calls, which reach no process that is not its own. */
static ssize_t copy(const LzCaller *caller, Direction direction, uint64_t address, void *data, size_t size) {
    if (geteuid() == 0) {
        lz_autofd int fd = open_in_proc(caller, "mem", direction == READ ? O_RDONLY : O_WRONLY);
        return direction == READ ? pread(fd, data, size, (off_t) address) : pwrite(fd, data, size, (off_t) address);
    }
    struct iovec ours = {data, size},
                 theirs = {GSIZE_TO_POINTER(address), size}; /* NOLINT(performance-no-int-to-ptr) */
    if (!still_waits(caller))
        return -1;
    return (direction == READ ? process_vm_readv : process_vm_writev)((pid_t) caller->call.pid, &ours, 1, &theirs, 1,
                                                                      0);
}

/* Those in another process's memory count for the thread that caused them. */
static int64_t count_our_faults(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static int64_t measure_page_tables(const LzCaller *caller) {
    static const char key[] = "\nVmPTE:";
    lz_autofd int fd = open_in_proc(caller, "status", O_RDONLY);
    g_autofree char *status = fd < 0 ? NULL : lz_file_read_fd(fd, "status", NULL, NULL);
    const char *line = status ? strstr(status, key) : NULL;
    return line ? strtoll(line + strlen(key), NULL, 10) * 1024 : 0;
}

static bool copy_within_bound(const LzCaller *caller, Direction direction, uint64_t address, void *data, size_t size) {
    LzPageTables *paid = caller->page_tables;
    if (!paid || paid->faults >= MAX_FAULTS || paid->bytes >= MAX_BYTES)
        return false;
    bool measures = paid->faults >= UNMEASURED_FAULTS;
    int64_t bytes_before = measures ? measure_page_tables(caller) : 0;
    int64_t faults_before = count_our_faults();
    bool copied = copy(caller, direction, address, data, size) == (ssize_t) size;
    int64_t faults = count_our_faults() - faults_before;
    int64_t most = faults * LEVELS * sysconf(_SC_PAGESIZE);
    int64_t growth = measures && faults ? measure_page_tables(caller) - bytes_before : most;
    paid->faults += faults;
    paid->bytes += growth < 0 ? most : MIN(growth, most);
    return copied;
}

bool lz_caller_read(const LzCaller *caller, uint64_t address, void *out, size_t size) {
    return copy_within_bound(caller, READ, address, out, size);
}

bool lz_caller_write(const LzCaller *caller, uint64_t address, const void *data, size_t size) {
    return copy_within_bound(caller, WRITE, address, (void *) data, size);
}
