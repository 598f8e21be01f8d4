/* seccomp filters. libseccomp decides what a profile means; we shrink its output, because the kernel takes time in
 * proportion to load it, and cache the result. */
#pragma once

#include "oci/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

enum { LZ_X32_BIT = 0x40000000 }; /* In the number of a call through that ABI. */

typedef LZ_LIST(struct sock_filter) LzFilter;

/* Numbers first to last of the architecture arch (an AUDIT_ARCH_ value) are newer than the profile. */
typedef struct {
    uint32_t arch, first, last;
} LzAbi;
typedef LZ_LIST(LzAbi) LzAbis;

/* libseccomp's own program for the profile, and the ABIs that it covers. */
bool lz_filter_reference(LzArena *arena, const LzSeccomp *profile, LzFilter *out, LzAbis *out_abis, GError **error);

/* syscall_filter_recent.c. Adds the rules for the few calls that we know and libseccomp may not. */
void lz_filter_add_recent(LzArena *arena, const LzSeccomp *profile, LzFilter *reference);

/* The call's name, or NULL. To be freed. */
char *lz_filter_name_call(const struct seccomp_data *call);

/* A binary search over ranges of numbers that decides as reference does, except that a call newer than the profile
 * gets ENOSYS in place of default_action. */
bool lz_filter_compact(LzArena *arena, LzFilter reference, LzAbis abis, uint32_t default_action, LzFilter *out,
                       GError **error);

/* Both of the above, through the cache in the directory state_fd. */
bool lz_filter_get(LzArena *arena, const LzSeccomp *profile, int state_fd, LzFilter *out, GError **error);

/* The same for several, which it chains in front of *filter and fuses. That may be empty. */
bool lz_filter_prepend(LzArena *arena, LzFilters profiles, int state_fd, LzFilter *filter, GError **error);

/* syscall_filter_chain.c. One program in which second decides whatever first lets through. Were the two stacked, an
 * errno from either would keep a listener from hearing of the call. */
bool lz_filter_chain(LzArena *arena, LzFilter first, LzFilter second, LzFilter *out, GError **error);

/* Makes a chain shorter: one search for the call, and then the tests of its arguments. */
bool lz_filter_fuse(LzArena *arena, LzFilter *chain, GError **error);

/* Has it allow what it would tell a listener of. Stacked on a filter that does tell, it leaves those calls to that. */
void lz_filter_silence(LzFilter filter);

/* The action that the kernel would take. */
uint32_t lz_filter_decide(LzFilter filter, const struct seccomp_data *call);

/* Confines this process. out_listener is set if the profile notifies. */
bool lz_filter_load(LzFilter filter, const LzSeccomp *profile, int *out_listener, GError **error);

bool lz_filter_flag_supported(uint32_t flag);
