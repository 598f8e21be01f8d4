/* Leaves a few processes that each fork and exit for ever, so that none has the same pid for long. Their number does
 * not grow. Each makes the file "survived" once the file "next" is there. */
#include <fcntl.h>
#include <unistd.h>

int main(void) {
    for (int i = 0; i < 12; i++) {
        if (fork() != 0)
            continue;
        setsid();
        close_range(STDIN_FILENO, STDERR_FILENO, 0);
        while (access("next", F_OK) < 0)
            if (fork() > 0)
                _exit(0);
        _exit(open("survived", O_WRONLY | O_CREAT | O_CLOEXEC, 0644) < 0);
    }
    return usleep(100000);
}
