#include "test.h"

TEST(close_others_spares_lower_and_kept_fds) {
    int source = test_open_dir(".");
    for (int fd = 99; fd < 110; fd++) /* Above those of Check. */
        ck_assert_int_eq(dup2(source, fd), fd);
    assert_ok(lz_fd_close_others(100, (int[]){105, -1, 100, 104, 105}, 5, &error));
    for (int fd = 99; fd < 110; fd++)
        ck_assert_int_eq(fcntl(fd, F_GETFD) >= 0, fd <= 100 || fd == 104 || fd == 105);
}

TEST(clear_keeps_errno) {
    int fd = INT32_MAX; /* So that close() fails. */
    errno = EXDEV;
    lz_fd_clear(&fd);
    int after = errno;
    ck_assert(fd == -1 && after == EXDEV);
}
