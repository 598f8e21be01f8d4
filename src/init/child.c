/* A child of process 1, from its fork to its execve(). become(), near the end, is the whole story. */
#include "base/fd.h"
#include "base/process.h"
#include "files/files.h"
#include "init/guest.h"
#include "init/process.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* The request goes in a memory file, so that process 1 never waits for a child that has no CPU time. */
bool lz_init_send_request(int child_fd, const LzStart *request, const int fds[LZ_PROCESS_FDS], GError **error) {
    g_autoptr(GByteArray) encoded = g_byte_array_new();
    lz_message_encode(LZ_START, request, encoded);
    lz_autofd int request_fd = memfd_create("request", MFD_CLOEXEC);
    if (request_fd < 0 || !lz_fd_write_all(request_fd, encoded->data, encoded->len))
        return lz_fail(error, errno, "keep the request");
    bool sent = true;
    for (char number = 0; sent && number <= LZ_PROCESS_FDS; number++)
        sent = lz_fd_send(child_fd, &number, 1, number < LZ_PROCESS_FDS ? fds[(int) number] : request_fd);
    /* If it has died, we are about to reap it. */
    return sent || errno == EPIPE || errno == ECONNRESET || lz_fail(error, errno, "pass on the request");
}

/* There it may get no CPU time for long, during which it must not hold the pipes of other commands open. */
static bool enter_group(const LzInit *init, uint32_t channel, int parent_fd, const int *cgroup_fds, size_t count,
                        GError **error) {
    int keep[LZ_MAX_FDS + 1] = {parent_fd};
    if (init->is_guest)
        return lz_guest_enter_group(channel, error);
    memcpy(keep + 1, cgroup_fds, count * sizeof *keep);
    if (!lz_fd_close_others(0, keep, count + 1, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (write(cgroup_fds[i], "0", 1) < 0)
            return lz_fail(error, errno, "enter the sandbox's cgroup");
    return count > 0 || lz_fail(error, 0, "the process was given no cgroup");
}

/* The socket moves above the fds that the process is to have. */
static bool leave_parent(int *parent_fd, GError **error) {
    *parent_fd = fcntl(*parent_fd, F_DUPFD_CLOEXEC, LZ_PROCESS_FDS);
    return lz_fd_close_others(0, parent_fd, 1, error) && (setsid() >= 0 || lz_fail(error, errno, "start a session"));
}

/* Each fd that comes takes the lowest free number, which is its own. Only the fourth may be absent. */
static bool receive_request(int parent_fd, LzStart *out, GError **error) {
    int fd = -1;
    struct stat st;
    LzMessage message;
    for (int number = 0; number <= LZ_PROCESS_FDS; number++)
        if (lz_fd_receive(parent_fd, &(char){0}, 1, &fd) != 1
            || (number < LZ_PROCESS_FDS && fd >= 0 && (fd != number || fcntl(fd, F_SETFD, 0) < 0)))
            return lz_fail(error, errno, "receive fd %d", number);
    void *data = fstat(fd, &st) < 0 ? MAP_FAILED : mmap(NULL, (size_t) st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return lz_fail(error, errno, "read the request");
    close(fd);
    if (!lz_message_decode(lz_arena_new(), LZ_START, (LzBytes){data, (size_t) st.st_size}, &message, error))
        return false;
    *out = message.start;
    return true;
}

static bool take_terminal(const LzStart *request, GError **error) {
    return !request->terminal.rows || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0
        || lz_fail(error, errno, "take the terminal");
}

static bool enter_directory(const char *workdir, const char *cwd, GError **error) {
    if (chdir(workdir) < 0 && !(cwd && *cwd == '/'))
        return lz_fail(error, LZ_NOT_EXECUTABLE, "chdir to cwd '%s': %s", workdir, strerror(errno));
    return !cwd || chdir(cwd) == 0 || lz_fail(error, LZ_NOT_EXECUTABLE, "chdir to cwd '%s': %s", cwd, strerror(errno));
}

static bool load_filter(LzBytes filter, GError **error) {
    struct sock_fprog program = {(unsigned short) (filter.size / sizeof(struct sock_filter)), (void *) filter.data};
    return !filter.size || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0
        || lz_fail(error, errno, "load the seccomp profile");
}

/* Of two values for one name the last wins. A file with no "#!" is run by sh, as a shell would have it. */
static bool run_program(const LzInit *init, const LzStart *request, GError **error) {
    clearenv();
    LZ_EACH (variable, request->env)
        putenv((char *) *variable);
    if (!load_filter(init->filter, error))
        return false;
    execvp(*request->command.items, (char *const *) request->command.items);
    if (errno == ENOENT)
        return lz_fail(error, LZ_NOT_FOUND, "exec %s: executable file not found", *request->command.items);
    return lz_fail(error, LZ_NOT_EXECUTABLE, "exec %s: %s", *request->command.items, strerror(errno));
}

static bool serve_files(const LzInit *init, const LzStart *request, int parent_fd) {
    close(parent_fd);
    lz_files_workdir = init->workdir;
    _exit(lz_files_serve(request));
}

static bool reset_process(void) {
    umask(022);
    lz_process_reset_signals();
    return true;
}

static bool become(const LzInit *init, uint32_t channel, int *parent_fd, const int *cgroup_fds, size_t count,
                   GError **error) {
    LzStart request;
    /* clang-format off */
    return enter_group(init, channel, *parent_fd, cgroup_fds, count, error)
        && leave_parent(parent_fd, error)
        && reset_process()
        && lz_init_limit_capabilities(init, error)
        && receive_request(*parent_fd, &request, error)     /* It may wait here for long, under our uid. */
        && take_terminal(&request, error)
        && lz_init_become_user(init, &request, error)
        && enter_directory(init->workdir, request.cwd, error)
        && (request.operation == LZ_OP_EXEC ? run_program(init, &request, error)
                                            : serve_files(init, &request, *parent_fd));
    /* clang-format on */
}

void lz_init_run_child(const LzInit *init, uint32_t channel, int parent_fd, const int *cgroup_fds, size_t count) {
    GError *error = NULL;
    become(init, channel, &parent_fd, cgroup_fds, count, &error);
    G_GNUC_UNUSED ssize_t size = write(parent_fd, error->message, strlen(error->message));
    _exit(error->code < 0 ? -error->code : LZ_OUR_STATUS);
}
