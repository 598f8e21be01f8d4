/* For src/egress only. */
#pragma once

#include "egress/cluster.h"
#include "egress/names.h"
#include "egress/proxy.h"
#include "policy/policy.h"

enum { LZ_MAX_CONNECTIONS = 2000, LZ_MAX_FILES = 4096, LZ_MAX_RESOLVED = 256 };

enum { LZ_ORIGINAL_DESTINATION = 80 }; /* A socket option of netfilter's, whose header clashes with libc's. */

/* From the relay to the dialler. The answer is the ticket, with the socket if there is one. */
typedef struct {
    uint32_t ticket;
    LzEndpoint endpoint;
} LzDial;

/* A listener is -1 on a machine without its family. */
typedef struct {
    int tcp[2]; /* IPv4 and IPv6. */
    int udp_dns, tcp_dns;
} LzCapture;

/* capture.c. In the container's network namespace. */
bool lz_capture_open(bool wired, LzCapture *out, GError **error);

/* Where the workload meant this connection to go. */
bool lz_capture_find_target(int fd, LzEndpoint *out);

/* firewall.c. ports are those of the two listeners, or 0 where there is none. */
bool lz_firewall_load(bool wired, const uint16_t ports[2], GError **error);

/* confine.c. For good. */
bool lz_proxy_confine_calls(bool is_dialler, GError **error);

/* report.c. Exits if the warden is gone. */
void lz_report_refusal(LzRuling ruling, const LzEndpoint *endpoint);
void lz_report_extra_name(const char *name); /* What lz_names_answer() has refused, which may be nothing. */

/* consent.c. The second gives an answer that still holds, or else 0, and asks if it can. The last two exit if the
 * warden is gone. */
void lz_consent_prepare(void);
LzAnswer lz_consent_seek(const LzEndpoint *endpoint);
LzConsent lz_consent_hear(void);

/* relay.c and dialler.c. Each serves until the sandbox, the warden or the other has ended. */
bool lz_proxy_prepare_relay(const LzPolicy *policy, const LzCapture *capture, int dialler_fd, GError **error);
void lz_proxy_relay(void);
bool lz_dialler_prepare(const LzEgress *egress, const LzCluster *cluster, bool wired, int relay_fd, GError **error);
void lz_dialler_serve(void);
