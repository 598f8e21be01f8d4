/* --in and --out of `sandbox run`. The front:
 *
 *   1. calls lz_transfer_check() before it makes anything;
 *   2. with outputs, gives the supervisor a second connection, and that to lz_collector_start();
 *   3. with inputs, calls lz_inputs_start() after its CLAIM, and starts the command once they are in;
 *   4. at the end, calls lz_collector_finish(), or without a collector sends REMOVE with lz_report_left_out();
 *   5. calls lz_report_print(), and exits with 125 if a step failed or there is an lz_report_limit(). */
#pragma once

#include "files/report.h"
#include "protocol/connection.h"

/* It must outlive the inputs and the collector. */
typedef struct {
    const LzPolicy *policy;    /* With the command line's limits and mounts. */
    LzStrings inputs, outputs; /* As they were typed. */
    int result_fd;             /* The file of --result, which no output replaces, or -1. */
} LzTransfer;

bool lz_transfer_check(const LzTransfer *transfer, GError **error);

/* inputs.c. Sends the inputs on this channel, from a child. SIGPIPE must be ignored. What is left out goes to report.
 */
typedef struct LzInputs LzInputs;
LzInputs *lz_inputs_start(const LzTransfer *transfer, LzConnection *connection, uint32_t channel, LzReport *report,
                          GError **error);

/* Takes each frame of that channel. Fails if the inputs have, and sets *out_done once they are all in. */
bool lz_inputs_take(LzInputs *inputs, const LzFrame *frame, bool *out_done, GError **error);

/* At any time, but before the connection is freed. It kills the child. */
void lz_inputs_free(LzInputs *inputs);

/* collector.c. A process in a session of its own, so that outputs arrive even if the front is killed. It takes over
 * connection_fd, and keeps no other fd of ours but stderr and result_fd. Start it before the main loop has any source.
 */
typedef struct LzCollector LzCollector;
LzCollector *lz_collector_start(const LzTransfer *transfer, int connection_fd, GError **error);

/* Call it once the command's DONE has come or its CANCEL is sent, or if none will be started. It waits while the
 * collector copies the outputs and sends REMOVE, adds to report, and frees the collector. ENDED then comes as usual.
 * Whatever it returns, the front may send a REMOVE too, in case the collector was killed. */
bool lz_collector_finish(LzCollector *collector, LzReport *report, GError **error);
