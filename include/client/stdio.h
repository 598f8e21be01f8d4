/* Joins our stdio, terminal and signals to a command's channel, in glib's main loop. `sandbox run` and `sandbox exec`
 * share it, so a pipeline cannot tell them apart. The command never gets an fd of ours, which it could reopen. */
#pragma once

#include "client/outcome.h"
#include "protocol/connection.h"

typedef struct LzStdio LzStdio;

/* Sets the members of a START that depend on what our stdio is. */
void lz_stdio_describe(bool has_terminal, LzStart *start);

/* From here on SIGINT, SIGTERM, SIGHUP and SIGQUIT send CANCEL. One that comes a second or more after the first ends
 * this process, for when no answer comes. There may be only one at a time, and the connection must outlive it. */
LzStdio *lz_stdio_new(LzConnection *connection, uint32_t channel, bool has_terminal, GError **error);
void lz_stdio_free(LzStdio *stdio);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LzStdio, lz_stdio_free)

/* Once the channel is open: begins to read stdin. With a terminal, ours becomes raw, and Ctrl-C the command's. */
void lz_stdio_begin(LzStdio *stdio);

/* Takes STDOUT, STDERR and CREDIT, and ignores other frames. It never waits for a reader. */
void lz_stdio_take(LzStdio *stdio, const LzFrame *frame);

/* While it is paused, nothing is read or written. */
void lz_stdio_pause(LzStdio *stdio, bool is_paused);

/* Once the channel has ended: waits until the output is written or a signal comes, and restores our terminal. It fails
 * if output was lost for any other cause than that its reader left. */
bool lz_stdio_finish(LzStdio *stdio, GError **error);

/* The signal that has cancelled the command, or 0. */
int lz_stdio_signal(const LzStdio *stdio);

/* Our exit status: the verdict's, unless that signal has cut the command or its output short. */
int lz_stdio_status(const LzStdio *stdio, const LzVerdict *verdict);
