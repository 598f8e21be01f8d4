/* Makes its parent the tracer of a thread that then ends, and of itself. Exits with 7 from a signal's handler. */
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

static void *ask_to_be_traced(void *result) {
    *(long *) result = ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    return NULL;
}

static void finish(int signal) {
    _exit(signal == SIGUSR1 ? 7 : 1);
}

int main(void) {
    long of_thread = -1, of_main = -1;
    pthread_t thread;
    if (pthread_create(&thread, NULL, ask_to_be_traced, &of_thread) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    ask_to_be_traced(&of_main);
    if (of_thread == 0 && of_main == 0 && signal(SIGUSR1, finish) != SIG_ERR)
        raise(SIGUSR1);
    return 1;
}
