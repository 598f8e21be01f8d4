#include "base/signals.h"

#include "base/list.h"
#include "base/text.h"

#include <signal.h>
#include <string.h>

static bool is_named(int signal, const char *name) {
    static const LzName aliases[] = {{"IOT", SIGABRT}, {"CLD", SIGCHLD}, {"IO", SIGIO}, {0}};
    const LzName *alias = lz_name_find(aliases, name);
    if (signal < SIGRTMIN)
        return g_strcmp0(sigabbrev_np(signal), name) == 0 || (alias && (int) alias->value == signal);
    g_autofree char *up = g_strdup_printf(signal == SIGRTMIN ? "RTMIN" : "RTMIN+%d", signal - SIGRTMIN);
    g_autofree char *down = g_strdup_printf(signal == SIGRTMAX ? "RTMAX" : "RTMAX-%d", SIGRTMAX - signal);
    return g_str_equal(up, name) || g_str_equal(down, name);
}

bool lz_signal_parse(const char *text, int *out, GError **error) {
    uint64_t number = 0;
    if (lz_text_unsigned(text, (uint64_t) SIGRTMAX, &number)) {
        *out = (int) number;
        return true;
    }
    g_autofree char *name = g_ascii_strup(text, -1);
    for (*out = 1; *out <= SIGRTMAX; ++*out)
        if (is_named(*out, name + (g_str_has_prefix(name, "SIG") ? strlen("SIG") : 0)))
            return true;
    return lz_fail(error, 0, "unknown signal '%s'", text);
}
