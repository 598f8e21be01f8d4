/* Copies between our own stdin and stdout and the terminal of a process in the foreground. */
#pragma once

#include "base/error.h"

#include <poll.h>
#include <termios.h>

typedef struct {
    int master; /* Borrowed. -1 makes every function do nothing. */
    bool input_ended, output_ended, made_raw;
    struct termios saved;
    char typed[4096]; /* Read from stdin, and waiting for room in the terminal. */
    size_t typed_size;
    int end_pause_ms; /* Until the end of input is typed again. */
} LzRelay;

/* Before the workload runs, so that all its output is treated alike. */
bool lz_relay_prepare(int master, GError **error);

void lz_relay_start(LzRelay *relay, int master);
void lz_relay_resize(const LzRelay *relay);

/* Fills in two entries for poll() and returns its timeout. Then acts on what it found. */
int lz_relay_watch(const LzRelay *relay, struct pollfd entries[2]);
void lz_relay_pump(LzRelay *relay, const struct pollfd entries[2], bool timed_out);

/* Prints what is left, and puts our own terminal back as it was. */
void lz_relay_finish(LzRelay *relay);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LzRelay, lz_relay_finish)
