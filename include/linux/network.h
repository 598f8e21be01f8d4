/* Network interfaces. */
#pragma once

#include "oci/config.h"

bool lz_network_raise_loopback(GError **error);
