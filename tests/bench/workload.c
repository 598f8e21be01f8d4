/* The container's only program, as /bin/true and /bin/pause. It costs next to nothing, so the figures are the
 * runtime's. */
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc > 0 && strcmp(argv[0], "/bin/pause") == 0)
        pause();
    return 0;
}
