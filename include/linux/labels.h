/* Security modules: AppArmor is applied, and SELinux is refused. */
#pragma once

#include "base/error.h"

bool lz_apparmor_is_on(void);

/* Whether the kernel has the profile. An ordinary user may ask too. */
bool lz_apparmor_has_profile(const char *profile);

/* Both pass a NULL label. */
bool lz_apparmor_check(const char *profile, GError **error);
bool lz_selinux_check(const char *field, const char *label, GError **error);

/* The next execve() of this process, or of a child that it makes from now on, enters the profile. */
bool lz_apparmor_enter_on_exec(int proc_fd, const char *profile, GError **error);
