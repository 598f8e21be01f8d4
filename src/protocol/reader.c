#include "base/fd.h"
#include "protocol/wire.h"

#include <string.h>
#include <sys/socket.h>

enum { FIRST_READ = 4096 };

void lz_frame_reader_clear(LzFrameReader *reader) {
    while (reader->fd_count)
        close(reader->fds[--reader->fd_count]);
    g_clear_pointer(&reader->data, g_free);
}

static bool peek_header(const LzFrameReader *reader, LzFrameHeader *out) {
    if (reader->end - reader->start < sizeof *out)
        return false;
    memcpy(out, reader->data + reader->start, sizeof *out);
    return true;
}

size_t lz_frame_reader_next_size(const LzFrameReader *reader) {
    LzFrameHeader header = {0};
    peek_header(reader, &header);
    return header.size;
}

/* A large frame is read only up to the next header, so that there is little to move afterwards. The room for it stays
 * while others follow, and goes once they do not. */
static size_t make_room(LzFrameReader *reader) {
    LzFrameHeader header = {0};
    peek_header(reader, &header);
    size_t wanted = MAX(FIRST_READ, MIN(header.size, LZ_MAX_FRAME) + 2 * sizeof header);
    bool is_oversized = reader->start < FIRST_READ && reader->start == reader->end && reader->capacity > wanted;
    reader->end -= reader->start;
    if (reader->end && reader->start)
        memmove(reader->data, reader->data + reader->start, reader->end);
    reader->start = 0;
    if (reader->capacity < wanted || is_oversized)
        reader->data = g_realloc(reader->data, reader->capacity = wanted);
    return (reader->was_bulk && !header.type ? sizeof header : wanted) - reader->end;
}

static ssize_t receive_with_fds(LzFrameReader *reader, int fd, struct iovec *room) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(LZ_MAX_FDS * sizeof(int))];
    struct msghdr message = {
        .msg_iov = room, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    if (reader->fd_count > LZ_MAX_FDS) { /* No frame has claimed them. */
        errno = EPROTO;
        return -1;
    }
    ssize_t size = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *part = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (part && part->cmsg_type == SCM_RIGHTS) {
        size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(reader->fds + reader->fd_count, CMSG_DATA(part), count * sizeof(int));
        reader->fd_count += count;
    }
    return size;
}

ssize_t lz_frame_reader_fill(LzFrameReader *reader, int fd) {
    size_t size = make_room(reader);
    struct iovec room = {reader->data + reader->end, size};
    ssize_t part = reader->takes_fds ? receive_with_fds(reader, fd, &room) : read(fd, room.iov_base, size);
    reader->end += (size_t) MAX(part, 0);
    return part;
}

bool lz_frame_reader_awaits_bulk(const LzFrameReader *reader, LzFrameHeader *out) {
    return peek_header(reader, out) && reader->end - reader->start == sizeof *out && lz_message_is_raw(out->type)
        && out->size >= LZ_BULK && !out->fd_count;
}

void lz_frame_reader_skip(LzFrameReader *reader, size_t size) {
    LzFrameHeader header = {0};
    peek_header(reader, &header);
    header.size -= (uint32_t) size;
    memcpy(reader->data + reader->start, &header, sizeof header);
    reader->start += header.size ? 0 : sizeof header;
    reader->was_bulk = true;
}

bool lz_frame_reader_next(LzFrameReader *reader, LzArena *arena, LzFrame *out, GError **error) {
    LzFrameHeader header;
    out->type = 0;
    out->fd_count = 0;
    if (!peek_header(reader, &header))
        return true;
    if (header.size > (lz_message_is_raw(header.type) ? LZ_MAX_DATA : LZ_MAX_FRAME))
        return lz_fail(error, 0, "a frame of %u bytes is too long", header.size);
    if (reader->end - reader->start < sizeof header + header.size)
        return true;
    if (header.fd_count > MIN(reader->fd_count, LZ_MAX_FDS))
        return lz_fail(error, 0, "a frame has come without its fds");
    LzBytes payload = {reader->data + reader->start + sizeof header, header.size};
    if (!lz_message_decode(arena, header.type, payload, &out->message, error))
        return false;
    reader->start += sizeof header + header.size;
    reader->fd_count -= header.fd_count;
    memcpy(out->fds, reader->fds, header.fd_count * sizeof(int));
    memmove(reader->fds, reader->fds + header.fd_count, reader->fd_count * sizeof(int));
    reader->was_bulk = reader->reads_headers_first && lz_message_is_raw(header.type) && header.size >= LZ_BULK;
    out->type = header.type;
    out->channel = header.channel;
    out->fd_count = header.fd_count;
    return true;
}
