/* Forks without end, and prints "held" whenever the first process starts being refused. Run it only under a pids limit
 * that has been read back. */
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

int main(void) {
    /* Dead children free their slots at once, so killing the processes one by one does not end the bomb. */
    signal(SIGCHLD, SIG_IGN);
    pid_t first = getpid();
    bool held = false;
    for (;;) {
        bool refused = fork() < 0;
        if (refused && !held && getpid() == first && write(STDOUT_FILENO, "held\n", 5) < 0)
            return 1;
        held = refused;
        if (refused)
            usleep(10000);
    }
}
