/* What QEMU and the guest's console say. The guest may be hostile, so only a little printable ASCII is kept. */
#include "vm/die.h"
#include "vm/host.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

static char said[512];

static bool read_console(int fd) {
    char text[4096];
    ssize_t size = read(fd, text, sizeof text);
    size_t kept = strlen(said);
    for (ssize_t i = 0; i < size && kept < sizeof said - 1; i++)
        if (text[i] > ' ' && text[i] <= '~')
            said[kept++] = text[i];
        else if (kept && said[kept - 1] != ' ')
            said[kept++] = ' ';
    return size > 0;
}

/* It is read for as long as it lasts, or QEMU would wait for us. */
const char *lz_vm_console_follow(int console_fd, int supervisor_fd) {
    struct pollfd entries[] = {{supervisor_fd, POLLRDHUP, 0}, {console_fd, POLLIN, 0}};
    do {
        lz_vm_must(poll(entries, 2, -1), "wait for QEMU");
        if (entries[0].revents)
            return NULL;
    } while (read_console(console_fd));
    return said;
}
