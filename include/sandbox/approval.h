/* "approval: always". */
#pragma once

#include "events/question.h"
#include "policy/apply.h"

/* For a process of an OCI caller's container. */
bool lz_approval_seek_for_caller(const LzTerms *terms, const LzVerdict *run, const LzConfig *config,
                                 const LzProcess *process, GError **error);
