#include "base/fd.h"
#include "protocol/stream.h"
#include "test.h"

#include <netinet/in.h>
#include <sys/socket.h>

static int make_socket(void *unused, int family) {
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void keep_fd(void *out_fd, int fd, const char *failure) {
    *(int *) out_fd = fd;
}

/* The second has close() reset the connection. */
static const struct linger endings[] = {{.l_onoff = 0}, {.l_onoff = 1}};

TEST_EACH(catching_up_saves_the_answer_of_a_server_that_is_gone_before_the_loop_has_run, endings) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    lz_autofd int server_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), fd = -1;
    ck_assert(bind(server_fd, (struct sockaddr *) &address, sizeof address) == 0 && listen(server_fd, 1) == 0);
    ck_assert(getsockname(server_fd, (struct sockaddr *) &address, &(socklen_t){sizeof address}) == 0);
    LzConnecting *connecting =
        lz_connecting_new(ntohs(address.sin_port), (LzConnectingHandlers){make_socket, keep_fd}, &fd);
    int peer_fd = accept4(server_fd, NULL, NULL, SOCK_CLOEXEC);
    ck_assert(setsockopt(peer_fd, SOL_SOCKET, SO_LINGER, &endings[_i], sizeof *endings) == 0);
    ck_assert(write(peer_fd, "hello", 5) == 5 && close(peer_fd) == 0);

    lz_connecting_catch_up(connecting);
    lz_connecting_free(connecting);
    char answer[8] = "";
    ck_assert(fcntl(fd, F_SETFL, 0) == 0 && read(fd, answer, sizeof answer - 1) == 5);
    ck_assert_str_eq(answer, "hello");
}
END_TEST
