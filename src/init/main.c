/* lazaret-init is process 1 of a sandbox. It reaps orphans, and exits, which ends the sandbox, when the owner's end of
 * the socket on its stdin closes. The command is not its child: the owner starts it, and so learns how it ends.
 *
 * In a pool it also runs as a second process, which is confined ahead and then becomes the command. */
#include "sandbox/init.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* To each byte it answers once it has killed every other process. */
static int be_first(void) {
    char byte = 0;
    /* The command has our uid, and starts only once we have said that it cannot trace us. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || signal(SIGCHLD, SIG_IGN) == SIG_ERR)
        return 1;
    while (write(STDIN_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1) {
        if (kill(-1, SIGKILL) < 0 && errno != ESRCH)
            return 1;
        while (wait(NULL) > 0)
            continue;
    }
    return 0;
}

static int become_command(void) {
    static char words[LZ_MAX_WORDS + 1];
    size_t size = 0, count = 0;
    for (ssize_t part = 1; part > 0; size += part > 0 ? (size_t) part : 0)
        part = read(LZ_WORDS_FD, words + size, LZ_MAX_WORDS - size);
    char **args = calloc(size + 1, sizeof *args), *word = words;
    for (; *word; word += strlen(word) + 1)
        putenv(word);
    for (word++; args && word < words + size; word += strlen(word) + 1)
        args[count++] = word;
    if (count && fcntl(LZ_WORDS_FD, F_SETFD, FD_CLOEXEC) == 0)
        execvp(*args, args);
    int cause = errno;
    free(args);
    return write(LZ_WORDS_FD, &cause, sizeof cause) < 0 || cause != ENOENT ? 126 : 127;
}

int main(void) {
    return getpid() == 1 ? be_first() : become_command();
}
