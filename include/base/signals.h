/* Signals, as people write them. */
#pragma once

#include "base/error.h"

/* A number, which may be 0, or a name in any case, with or without "SIG". */
bool lz_signal_parse(const char *text, int *out, GError **error);
