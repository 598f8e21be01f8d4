#include "cli/command.h"

const LzCommand *const lz_commands[] = {
    &lz_command_run,    &lz_command_create,   &lz_command_start,  &lz_command_exec,
    &lz_command_kill,   &lz_command_delete,   &lz_command_state,  &lz_command_list,
    &lz_command_ps,     &lz_command_pause,    &lz_command_resume, &lz_command_update,
    &lz_command_events, &lz_command_features, &lz_command_spec,   NULL,
};

static const LzFlag global_flags[] = {
    {"root", 0, "DIR", "where containers' state is kept"},
    {"log", 0, "FILE", "append the log to this file, not to stderr"},
    {"log-format", 0, "FORMAT", "text or json"},
    {"debug", 0, NULL, "log debug records too"},
    {"systemd-cgroup", 0, NULL, "have systemd make the cgroup; cgroupsPath is then SLICE:PREFIX:NAME"},
    {"rootless", 0, "WHEN", "do without cgroups that may not be made: true, false or auto"},
    {"criu", 0, "PATH", "ignored"},
    {"version", 'v', NULL, "print the version"},
    {0},
};

const LzCommand lz_command_global = {
    .name = "[GLOBAL FLAGS]",
    .usage = "COMMAND [FLAGS] [ARGUMENTS]",
    .summary = "An OCI container runtime for code that AI agents wrote",
    .flags = global_flags,
    .passes_rest = true,
};

const LzCommand *lz_command_find(const char *name, GError **error) {
    for (const LzCommand *const *command = lz_commands; *command; command++)
        if (g_str_equal((*command)->name, name))
            return *command;
    /* Not rows above: podman takes a "checkpoint --help" that succeeds for support. */
    if (g_str_equal(name, "checkpoint") || g_str_equal(name, "restore"))
        lz_error_set(error, 0, "checkpoint and restore are not supported");
    else
        lz_error_set(error, 0, "No help topic for '%s': there is no such command; see 'lazaret --help'", name);
    return NULL;
}

static void describe_flags(GString *text, const LzFlag *flags) {
    for (const LzFlag *flag = flags; flag && flag->name; flag++) {
        g_autofree char *letter = flag->letter ? g_strdup_printf("-%c,", flag->letter) : g_strdup("");
        g_autofree char *spelling = g_strjoin(" ", flag->name, flag->value, NULL);
        g_string_append_printf(text, "  %3s --%-26s %s\n", letter, spelling, flag->help);
    }
}

char *lz_command_help(const LzCommand *command) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Usage: lazaret %s %s\n%s.\n", command->name, command->usage, command->summary);
    if (command == &lz_command_global) {
        g_string_append(text, "\nCommands:\n");
        for (const LzCommand *const *each = lz_commands; *each; each++)
            g_string_append_printf(text, "  %-10s %s\n", (*each)->name, (*each)->summary);
    }
    if (command->flags || command->shared_flags)
        g_string_append(text, "\nFlags:\n");
    describe_flags(text, command->flags);
    describe_flags(text, command->shared_flags);
    return g_string_free(text, false);
}
