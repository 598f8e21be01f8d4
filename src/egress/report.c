#include "base/fd.h"
#include "egress/parts.h"

void lz_report_refusal(LzRuling ruling, const LzEndpoint *endpoint) {
    if (!lz_fd_write_all(LZ_PROXY_WARDEN_FD, &(LzProxyReport){ruling, *endpoint}, sizeof(LzProxyReport)))
        _exit(1);
}
