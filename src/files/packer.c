/* Packing blocks, so on the host a child does it. */
#include "base/file.h"
#include "base/process.h"
#include "files/pack.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

struct LzPacker {
    pid_t pid;
    int report_fd;
};

static bool pack_paths(LzPairs paths, int fd, LzReport *report, GError **error) {
    g_autoptr(LzPack) pack = lz_pack_new(fd, LZ_PACK_ALL_OF_HOST, report);
    LZ_EACH (path, paths) {
        g_autofree char *real = realpath(path->key, NULL);
        if (!real)
            return lz_fail(error, errno, "open '%s'", path->key);
        if (!lz_pack_add(pack, AT_FDCWD, real, path->value, error))
            return false;
    }
    return lz_pack_finish(pack, NULL, error);
}

/* It keeps none of the parent's connections open, and its next write fails once the parent has gone. */
G_GNUC_NORETURN static void run_child(LzPairs paths, int fd, int report_fd) {
    GError *error = NULL;
    LzReport *report = lz_report_new();
    bool succeeded =
        lz_fd_close_others(0, (const int[]){fd, report_fd}, 2, &error) && pack_paths(paths, fd, report, &error);
    const GString *text = lz_report_format(report, error);
    _exit(lz_fd_write_all(report_fd, text->str, text->len) && succeeded ? 0 : 1);
}

LzPacker *lz_packer_start(LzPairs paths, int *out_fd, GError **error) {
    int ends[2] = {-1, -1};
    lz_autofd int report_fd = memfd_create("report", MFD_CLOEXEC);
    pid_t pid = report_fd >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    lz_autofd int read_fd = ends[0];
    lz_autofd int write_fd = ends[1];
    if (pid < 0) {
        lz_error_set(error, errno, "start a process to read the files");
        return NULL;
    }
    if (pid == 0)
        run_child(paths, write_fd, report_fd);
    fcntl(read_fd, F_SETPIPE_SZ, LZ_WINDOW);
    LzPacker *packer = g_new(LzPacker, 1);
    *packer = (LzPacker){pid, g_steal_fd(&report_fd)};
    *out_fd = g_steal_fd(&read_fd);
    return packer;
}

bool lz_packer_finish(LzPacker *packer, LzReport *report, GError **error) {
    size_t size = 0;
    int status = lz_process_reap(packer->pid);
    packer->pid = 0;
    lseek(packer->report_fd, 0, SEEK_SET);
    g_autofree char *text = lz_file_read_fd(packer->report_fd, "the report", &size, error);
    return text && lz_report_read(report, (LzBytes){text, size}, status, error);
}

void lz_packer_free(LzPacker *packer) {
    if (packer->pid) {
        kill(packer->pid, SIGKILL);
        lz_process_reap(packer->pid);
    }
    lz_fd_clear(&packer->report_fd);
    g_free(packer);
}
