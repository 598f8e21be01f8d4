#include "base/fd.h"
#include "cli/command.h"

#include <string.h>

bool lz_print(char *text, GError **error) {
    g_autofree char *owned = text;
    return lz_fd_write_all(STDOUT_FILENO, owned, strlen(owned)) || lz_fail(error, errno, "write to stdout");
}
