/* How the command line reports a verdict. */
#pragma once

#include "events/verdict.h"

enum {
    LZ_STATUS_TIMED_OUT = 124,
    LZ_OUR_FAILURE = 125,
    LZ_STATUS_NOT_EXECUTABLE = 126,
    LZ_STATUS_NOT_FOUND = 127,
    LZ_STATUS_SIGNALED = 128,
};

int lz_outcome_status(const LzVerdict *verdict);

/* Prints the hint where a person would want it. A command that could not be set up is an error instead. */
bool lz_outcome_tell(const LzVerdict *verdict, GError **error);

/* Opens the file of --result. Do so before the run, so that an earlier verdict is never taken for this one. flags are
 * added to those of open(). */
bool lz_outcome_open_result(const char *path, int flags, int *out_fd, GError **error);

/* Whether it is our stdout or stderr, where it must follow the command's output. */
bool lz_outcome_shares_output(int result_fd);

/* result_fd may be -1. */
bool lz_outcome_write_result(int result_fd, const LzVerdict *verdict, GError **error);
