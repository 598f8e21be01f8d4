#include "egress/tcp_dns.h"
#include "base/fd.h"
#include "egress/parts.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

void lz_tcp_dns_close(LzDnsConnection *connection) {
    if (connection->last_heard)
        close(connection->fd);
    connection->last_heard = 0;
}

int lz_tcp_dns_accept(LzTcpDns *dns, int listener) {
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), oldest = 0;
    if (fd < 0)
        return -1;
    /* Clients send their queries for both families at once, and the second answer must not wait for an ACK. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (int i = 0; i < LZ_MAX_DNS_CONNECTIONS; i++)
        if (dns->connections[i].last_heard < dns->connections[oldest].last_heard)
            oldest = i;
    lz_tcp_dns_close(&dns->connections[oldest]);
    dns->connections[oldest] = (LzDnsConnection){.fd = fd, .last_heard = g_get_monotonic_time()};
    return oldest;
}

static size_t frame_size(const LzDnsConnection *connection) {
    if (connection->received < LZ_DNS_PREFIX)
        return LZ_DNS_PREFIX;
    return LZ_DNS_PREFIX + ((size_t) connection->frame[0] << 8 | connection->frame[1]);
}

/* As over UDP, what follows the first LZ_DNS_SIZE bytes is dropped. The question always comes before that. */
static ssize_t receive(LzDnsConnection *connection) {
    uint8_t dropped[LZ_DNS_SIZE];
    size_t missing = frame_size(connection) - connection->received;
    if (connection->received >= sizeof connection->frame)
        return read(connection->fd, dropped, MIN(missing, sizeof dropped));
    return read(connection->fd, connection->frame + connection->received,
                MIN(missing, sizeof connection->frame - connection->received));
}

/* False for a client that has left its answers unread until there is no more room. We keep none for it. */
static bool answer(LzDnsConnection *connection, LzNames *names) {
    char refused[LZ_HOST_SIZE];
    uint8_t *frame = connection->frame;
    size_t kept = MIN(connection->received - LZ_DNS_PREFIX, LZ_DNS_SIZE);
    size_t size = lz_names_answer(names, frame + LZ_DNS_PREFIX, kept, refused);
    lz_report_extra_name(refused);
    connection->received = 0;
    frame[0] = (uint8_t) (size >> 8);
    frame[1] = (uint8_t) size;
    return !size || write(connection->fd, frame, LZ_DNS_PREFIX + size) == (ssize_t) (LZ_DNS_PREFIX + size);
}

void lz_tcp_dns_serve(LzDnsConnection *connection, LzNames *names) {
    if (!connection->last_heard)
        return;
    connection->last_heard = g_get_monotonic_time();
    while (connection->received < frame_size(connection)) {
        ssize_t size = receive(connection);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size <= 0)
            return lz_tcp_dns_close(connection);
        connection->received += (size_t) size;
    }
    if (!answer(connection, names))
        lz_tcp_dns_close(connection);
}
