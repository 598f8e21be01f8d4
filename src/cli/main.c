#include "base/fd.h"
#include "base/log.h"
#include "cli/command.h"
#include "linux/self.h"
#include "oci/config.h"
#include "version.h"

#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>

/* Callers leave us in odd states. A closed stream would get one of our own files, and pass it to the workload. */
static bool tidy_inheritance(GError **error) {
    (void) signal(SIGCHLD, SIG_DFL);
    (void) signal(SIGPIPE, SIG_IGN);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) /* NOLINT(android-cloexec-open) */
            return lz_fail(error, errno, "open '/dev/null' in place of fd %d", fd);
    return true;
}

static bool open_log(const LzCall *call, GError **error) {
    const char *format = lz_flag_text(call, "log-format");
    LzLogOptions options = {lz_flag_text(call, "log"), g_strcmp0(format, "json") == 0, lz_flag_is_on(call, "debug")};
    if (format && !options.json && !g_str_equal(format, "text"))
        return lz_fail(error, 0, "--log-format takes text or json, not '%s'", format);
    return lz_log_open(&options, error);
}

static const char *find_root(const LzCall *call) {
    const char *given = lz_flag_text(call, "root"), *session = getenv("XDG_RUNTIME_DIR");
    if (given)
        return given;
    return session && *session && lz_self_is_rootless() ? lz_arena_printf(call->arena, "%s/lazaret", session)
                                                        : "/run/lazaret";
}

static char *describe_version(void) {
    const struct scmp_version *library = seccomp_version();
    return g_strdup_printf("lazaret version %s\ncommit: %s\nspec: %s\nlibseccomp: %u.%u.%u\n", LZ_VERSION, LZ_COMMIT,
                           LZ_OCI_VERSION, library->major, library->minor, library->micro);
}

static bool dispatch(LzCall *call, LzStrings words, char **argv, GError **error) {
    if (!lz_flags_parse(&lz_command_global, words, call, error) || !open_log(call, error))
        return false;
    if (lz_flag_is_on(call, "version"))
        return lz_print(describe_version(), error);
    bool asks_help = call->args.count > 0 && g_str_equal(call->args.items[0], "help");
    if (call->args.count == (size_t) asks_help)
        return lz_print(lz_command_help(&lz_command_global), error);

    const LzCommand *command = lz_command_find(call->args.items[asks_help], error);
    if (!command || !lz_flags_parse(command, (LzStrings){call->args.items + 1, call->args.count - 1}, call, error))
        return false;
    if (asks_help || lz_flag_is_on(call, "help"))
        return lz_print(lz_command_help(command), error);
    call->root = find_root(call);
    if (lz_flags_check_args(command, call, error) && (!command->enters || lz_self_seal(argv, error))
        && command->run(call, error))
        return true;
    call->exit_status = command->failure_status;
    return false;
}

int main(int argc, char **argv) {
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autoptr(GError) error = NULL;
    LzCall call = {.arena = arena};
    LzStrings words = {(const char **) argv + 1, (size_t) MAX(argc - 1, 0)};
    if (tidy_inheritance(&error) && dispatch(&call, words, argv, &error))
        return call.exit_status;
    lz_log_error(error->message);
    return call.exit_status ? call.exit_status : EXIT_FAILURE;
}
