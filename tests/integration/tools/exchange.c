/* Usage: exchange PATH PATH
 *
 * Swaps two names atomically, over and over, as a hostile neighbour on a shared volume would. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: exchange PATH PATH");
    while (renameat2(AT_FDCWD, argv[1], AT_FDCWD, argv[2], RENAME_EXCHANGE) == 0) {
    }
    err(1, "exchange '%s' and '%s'", argv[1], argv[2]);
}
