/* The two ends of a stream of raw bytes, each at an fd. They take it over, and make it non-blocking. */
#pragma once

#include "protocol/connection.h"

/* What the sources of one channel may still send, together. */
typedef struct LzSource LzSource;
typedef struct {
    LzConnection *connection;
    uint32_t channel;
    int64_t credit;
    uint64_t sent;
    bool may_splice; /* Whether the connection is a socket of the host's kernel, and SIGPIPE is ignored. */
} LzSender;

/* source.c. Sends what it reads as frames of this type. on_end comes once, at the end of the file, and may free it. */
LzSource *lz_source_new(int fd, LzSender *sender, LzMessageType type, void (*on_end)(void *data), void *data);
void lz_source_free(LzSource *source);

/* Call it whenever the sender's credit has grown. */
void lz_source_resume(LzSource *source);

bool lz_source_has_ended(const LzSource *source);

/* The bytes that wait in its pipe. */
size_t lz_source_pending(const LzSource *source);

/* Sends what waits there now, up to half of LZ_LAST_OUTPUT and whatever the credit. */
void lz_source_flush(LzSource *source);

/* Frees it, but leaves its fd to be read and dropped until the last writer has gone. */
void lz_source_discard_rest(LzSource *source);

/* sink.c. Writes what it is given, and sends CREDIT for that. Once the reader has gone it drops the rest, and stops
 * giving credit. SIGPIPE must be ignored. connection may be NULL, and so may on_end, which comes when the fd has been
 * closed, and may free the sink. */
typedef struct LzSink LzSink;
LzSink *lz_sink_new(int fd, LzConnection *connection, uint32_t channel, void (*on_end)(void *data), void *data);
void lz_sink_free(LzSink *sink);
void lz_sink_write(LzSink *sink, LzBytes bytes);

/* Closes the fd once all is written. */
void lz_sink_end(LzSink *sink);
