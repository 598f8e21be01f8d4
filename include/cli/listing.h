/* A container as state and list show it. */
#pragma once

#include "runtime/container.h"

void lz_listing_write(const LzContainer *container, LzWriter *writer);

/* The name of the user who made it, to be freed. */
char *lz_listing_owner(const LzContainer *container);
