/* From a policy to the terms of one container, and their record. */
#pragma once

#include "events/verdict.h"
#include "policy/apply.h"
#include "runtime/container.h"

/* Decides each "auto" by what this machine has. Root loads our AppArmor profile if the kernel lacks it. */
bool lz_terms_settle(const LzPolicy *policy, LzRole role, LzTerms *out, GError **error);

/* man/lazaret-state.5.md describes the text. */
const char *lz_terms_format(LzArena *arena, const LzTerms *terms);
bool lz_terms_parse(LzArena *arena, const char *text, LzTerms *out, GError **error);

/* Those that the container was created under, in arena. */
bool lz_terms_load(LzArena *arena, const LzContainer *container, LzTerms *out, GError **error);

/* Stores the verdict of a run that never began, as far as that can be done. */
void lz_terms_record_failure(const char *data, LzVerdict *verdict, LzReason reason, const char *message);
