/* What the files of src/execution need of each other. */
#pragma once

#include "execution/execution.h"

/* handle.c. Until the supervisor answers it, the status shows what the claim asks for. */
void lz_handle_note_claim(LzHandle *handle, const LzClaim *claim);
void lz_handle_connect(LzHandle *handle, int fd);

/* channel.c */
void lz_channels_deliver(LzHandle *handle, const LzFrame *frame);
void lz_channels_lose(LzHandle *handle);
