/* `sandbox run` as the approver of its own sandbox, on our terminal: see events/question.h. */
#pragma once

#include "client/stdio.h"

typedef struct LzPrompt LzPrompt;

/* Listens in the container's directory, which must exist. stdio must outlive it. */
LzPrompt *lz_prompt_new(const char *root, const char *id, LzStdio *stdio, GError **error);
void lz_prompt_free(LzPrompt *prompt);
