/* "approval: always". */
#pragma once

#include "events/question.h"
#include "policy/apply.h"

/* The question whether a command may run. Returns its JSON so far, within the object. */
LzWriter *lz_approval_begin_question(LzQuestion *question, int64_t patience, LzStrings command, LzStrings env);
void lz_approval_write_words(LzWriter *writer, const char *key, LzStrings words);

/* The hint for an answer that does not allow it. */
const char *lz_approval_explain(LzAnswer answer);

/* For a process of an OCI caller's container. */
bool lz_approval_seek_for_caller(const LzTerms *terms, const LzVerdict *run, const LzConfig *config,
                                 const LzProcess *process, GError **error);
