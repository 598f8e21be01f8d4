/* A connection's two halves, which know no main loop. */
#pragma once

#include "protocol/connection.h"

/* reader.c. The peer may be hostile. It never holds more than one frame and the start of the next. */
typedef struct {
    char *data;
    size_t capacity, start, end;
    int fds[2 * LZ_MAX_FDS]; /* That have come ahead of their frames. */
    size_t fd_count;
    bool takes_fds;
} LzFrameReader;

void lz_frame_reader_clear(LzFrameReader *reader);

/* Reads once, and returns what read() does. */
ssize_t lz_frame_reader_fill(LzFrameReader *reader, int fd);

/* Leaves the type at 0 if no frame is whole yet. */
bool lz_frame_reader_next(LzFrameReader *reader, LzArena *arena, LzFrame *out, GError **error);

/* writer.c. Once the peer has gone it drops all, and the reader finds out. */
typedef struct {
    int fd;
    GByteArray *queue;
    size_t sent;        /* Of the queue. */
    GQueue attachments; /* The fds that go with frames in it. */
    bool is_broken, is_wide;
} LzFrameWriter;

void lz_frame_writer_clear(LzFrameWriter *writer);
bool lz_frame_writer_add(LzFrameWriter *writer, LzFrameHeader header, const void *message, const int *fds,
                         GError **error);
void lz_frame_writer_add_raw(LzFrameWriter *writer, LzFrameHeader header, const void *data);
void lz_frame_writer_flush(LzFrameWriter *writer);
