/* What process 1 does for itself in a guest of gVisor or a microVM, where the supervisor can neither see nor kill a
 * process. On the host's kernel none of this is called. */
#pragma once

#include "base/error.h"
#include "protocol/messages.h"

#include <sys/types.h>

/* lazaret-init is started with this flag, and then the arguments of lz_guest_open(). */
#define LZ_INIT_GUEST "--guest"

/* guest.c. Sets up the groups and the CPUs that are shown, and takes a uid that is not the workload's. It keeps
 * CAP_SETUID, CAP_KILL and CAP_SETPCAP. */
bool lz_guest_open(char **arguments, GError **error);

/* Whom commands run as. */
uid_t lz_guest_user(void);

/* groups.c. In process 1, at FORK. */
bool lz_guest_make_group(uint32_t channel, GError **error);

/* In the child, before it changes its user. */
bool lz_guest_enter_group(uint32_t channel, GError **error);

/* Kills the whole tree, with what it forks meanwhile. This may finish in the main loop. Channel 0 is every group. */
void lz_guest_kill_group(uint32_t channel);

/* At the command's exit. */
void lz_guest_read_hits(uint32_t channel, LzExit *exit);

/* Its channel has ended. Background processes may live on in it. */
void lz_guest_release_group(uint32_t channel);
