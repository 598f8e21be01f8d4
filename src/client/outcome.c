#include "client/outcome.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"

#include <signal.h>
#include <string.h>

int lz_outcome_status(const LzVerdict *verdict) {
    if (verdict->reason == LZ_REASON_TIMEOUT)
        return LZ_STATUS_TIMED_OUT;
    if (verdict->reason == LZ_REASON_CANCELLED)
        return LZ_STATUS_SIGNALED + SIGTERM;
    if (verdict->exit_code >= 0)
        return (int) verdict->exit_code;
    return verdict->signal > 0 ? LZ_STATUS_SIGNALED + (int) verdict->signal : LZ_OUR_FAILURE;
}

/* A program reads the verdict. Like a shell, we do tell it of a command that could not be run. */
bool lz_outcome_tell(const LzVerdict *verdict, GError **error) {
    int status = lz_outcome_status(verdict);
    if (verdict->reason == LZ_REASON_SETUP_FAILED)
        return lz_fail(error, 0, "%s", verdict->hint);
    if (verdict->hint
        && (isatty(STDERR_FILENO) || status == LZ_STATUS_NOT_EXECUTABLE || status == LZ_STATUS_NOT_FOUND
            || verdict->reason == LZ_REASON_LOST || verdict->reason == LZ_REASON_REFUSED))
        lz_log_notice("%s", verdict->hint);
    return true;
}

/* Our stdout or stderr, if it is that file. Otherwise -1. */
static int find_output(const struct stat *file) {
    struct stat st;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &st) == 0 && lz_path_same_file(file, &st))
            return fd;
    return -1;
}

static int find_own_fd(const char *path) {
    struct stat st;
    uint64_t number = 0;
    if (g_str_has_prefix(path, "/dev/fd/") && lz_text_unsigned(path + strlen("/dev/fd/"), INT_MAX, &number))
        return (int) number;
    return stat(path, &st) == 0 ? find_output(&st) : -1;
}

/* To open a file of ours again would give it a second offset, and the two writers would overwrite each other. */
bool lz_outcome_open_result(const char *path, int flags, int *out_fd, GError **error) {
    int own_fd = find_own_fd(path);
    bool is_stream = g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/");
    if (own_fd >= 0)
        *out_fd = fcntl(own_fd, F_DUPFD_CLOEXEC, 0);
    else
        *out_fd =
            open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC | (is_stream ? 0 : O_TRUNC | flags), 0666);
    return *out_fd >= 0 || lz_fail(error, errno, "open '%s'", path);
}

bool lz_outcome_shares_output(int result_fd) {
    struct stat st;
    return result_fd >= 0 && fstat(result_fd, &st) == 0 && find_output(&st) >= 0;
}

bool lz_outcome_write_result(int result_fd, const LzVerdict *verdict, GError **error) {
    if (result_fd < 0)
        return true;
    g_autofree char *text = lz_verdict_format(verdict);
    return lz_fd_write_all(result_fd, text, strlen(text)) || lz_fail(error, errno, "--result: write the verdict");
}
