/* The rules that span several fields of a config. */
#pragma once

#include "oci/config.h"

/* separate holds the CLONE_NEW flags of the namespaces that the container does not share with the runtime. That is
 * less than the config lists if it joins one of the runtime's own. */
bool lz_check_config(const LzConfig *config, uint32_t separate, GError **error);

/* Whether the ids of user exist in the config's user namespace. */
bool lz_check_user(const LzConfig *config, const LzUser *user, GError **error);

/* The file under /proc for a sysctl key, to be freed. As in sysctl.d(5), "a.b/c" and "a/b.c" are the same key. */
char *lz_sysctl_path(const char *key);
