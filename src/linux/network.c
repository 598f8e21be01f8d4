#include "linux/network.h"
#include "base/fd.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

bool lz_network_raise_loopback(GError **error) {
    lz_autofd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    return (fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0)
        || lz_fail(error, errno, "bring up the loopback interface");
}
