/* lazaret-init is process 1 of a sandbox. It reaps orphans, and exits, which ends the sandbox, when the owner's end of
 * the socket on its stdin closes. The command is not its child: the owner starts it, and so learns how it ends. */
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void) {
    char byte = 0;
    /* The command has our uid, and starts only once we have said that it cannot trace us. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || signal(SIGCHLD, SIG_IGN) == SIG_ERR || getpid() != 1
        || write(STDIN_FILENO, &byte, 1) != 1)
        return 1;
    return read(STDIN_FILENO, &byte, 1) != 0;
}
