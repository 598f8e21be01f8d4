/* Ubuntu's kernels give no capability to a process that makes a user namespace, unless it is root or has an AppArmor
 * profile. So there an owner enters lazaret-userns first. Its sandbox inherits that, unless it gets a profile of its
 * own. */
#pragma once

#include "policy/policy.h"

#define LZ_USERNS_PROFILE "lazaret-userns"

/* Whether anyone but root makes a user namespace for such a sandbox, or in it. */
bool lz_userns_permit_is_needed(const LzPolicy *policy);

/* Does nothing on a kernel without the restriction. An error names that and the fix. */
bool lz_userns_permit_obtain(GError **error);
