#include "base/fd.h"
#include "protocol/stream.h"
#include "test.h"

#include <signal.h>
#include <sys/socket.h>

typedef struct {
    LzConnection *connection;
    GString *frames; /* "TYPE:CHANNEL:FDS " for each that is not raw. */
    GByteArray *bytes;
    int64_t credit;
    bool is_closed;
    const char *failure;
} Peer;

static bool on_frame(void *data, LzFrame *frame, GError **out_error) {
    Peer *peer = data;
    if (lz_message_is_raw(frame->type))
        g_byte_array_append(peer->bytes, frame->message.bytes.data, (guint) frame->message.bytes.size);
    else if (frame->type == LZ_CREDIT)
        peer->credit += frame->message.number.value;
    else
        g_string_append_printf(peer->frames, "%u:%u:%zu ", frame->type, frame->channel, frame->fd_count);
    return true;
}

static void on_close(void *data, const GError *failure) {
    Peer *peer = data;
    peer->is_closed = true;
    peer->failure = failure ? format("%s", failure->message) : NULL;
}

static Peer one, other;

static void open_peer(Peer *peer, int fd, bool takes_fds) {
    *peer = (Peer){.frames = g_string_new(NULL), .bytes = g_byte_array_new()};
    peer->connection = lz_connection_new(fd, &(LzConnectionHandlers){on_frame, on_close, .takes_fds = takes_fds}, peer);
}

/* Returns the other end. */
static int open_one(bool takes_fds) {
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    open_peer(&one, ends[0], takes_fds);
    return ends[1];
}

static void settle(void) {
    while (g_main_context_iteration(NULL, false))
        continue;
}

static LzBytes make_pattern(size_t size) {
    uint8_t *data = lz_arena_array(arena, uint8_t, size);
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t) (i % 251);
    return (LzBytes){data, size};
}

TEST(bytes_and_fds_keep_their_order_behind_a_backlog) {
    LzBytes sent = make_pattern(5 * LZ_WINDOW + 1);
    open_peer(&other, open_one(true), false);
    lz_connection_send(other.connection, LZ_STDOUT, 1, &sent);
    ck_assert_uint_gt(lz_connection_backlog(other.connection), 0);
    lz_connection_send_fds(other.connection, LZ_FORK, 2, NULL, (int[]){0, 1, 2}, 3);
    lz_connection_send(other.connection, LZ_FLUSH, 3, NULL);
    lz_connection_send_fds(other.connection, LZ_FORK, 4, NULL, (int[]){0}, 1);
    settle();
    ck_assert_uint_eq(one.bytes->len, sent.size);
    ck_assert_mem_eq(one.bytes->data, sent.data, sent.size);
    ck_assert_str_eq(one.frames->str, format("%u:2:3 %u:3:0 %u:4:1 ", LZ_FORK, LZ_FLUSH, LZ_FORK));
}
END_TEST

TEST(the_last_frames_come_before_the_hang_up) {
    open_peer(&other, open_one(false), false);
    lz_connection_send(one.connection, LZ_QUERY, 1, NULL); /* Which stays unread. */
    ck_assert(lz_connection_drain(one.connection, 0));
    lz_connection_send(other.connection, LZ_DONE, 1, &(LzDone){0});
    lz_connection_free(other.connection);
    settle();
    ck_assert_str_eq(one.frames->str, format("%u:1:0 ", LZ_DONE));
    ck_assert(one.is_closed && !one.failure);
}
END_TEST

static const struct {
    LzFrameHeader header;
    const char *expected;
} breaches[] = {
    {{LZ_MAX_DATA + 1, 1, LZ_STDOUT, 0}, "a frame of 262145 bytes is too long"},
    {{UINT32_MAX, 1, LZ_START, 0}, "a frame of 4294967295 bytes is too long"},
    {{0, 1, LZ_FORK, 1}, "a frame has come without its fds"},
    {{0, 1, 0, 0}, "a message has the unknown type 0"},
};
TEST_EACH(a_breach_closes_the_connection, breaches) {
    ck_assert(lz_fd_write_all(open_one(false), &breaches[_i].header, sizeof(LzFrameHeader)));
    settle();
    ck_assert_pstr_eq(one.failure, breaches[_i].expected);
}
END_TEST

TEST(a_message_that_is_too_large_closes_the_connection) {
    LzText text = {keep(g_strnfill(LZ_MAX_FRAME, 'x'))};
    open_peer(&other, open_one(false), false);
    ck_assert(!lz_connection_fits(LZ_STARTED, &text));
    lz_connection_send(one.connection, LZ_STARTED, 1, &text);
    settle();
    ck_assert_pstr_eq(one.failure, "a message is larger than the limit of 1024 KiB");
    ck_assert_str_eq(other.frames->str, "");
}
END_TEST

static bool forward(void *to, LzFrame *frame, GError **out_error) {
    Peer *peer = to;
    peer->credit += !frame->message.bytes.data;
    lz_connection_send(peer->connection, frame->type, frame->channel, &frame->message);
    return true;
}

static bool is_even(void *to, uint32_t channel) {
    return channel % 2 == 0;
}

TEST(bytes_that_stay_in_the_kernel_arrive_whole_and_in_order) {
    static const size_t sizes[] = {LZ_WINDOW, 5, 70000, 3 * (size_t) LZ_WINDOW + 1, 16384, 1};
    LzBytes sent = make_pattern((size_t) 5 * LZ_WINDOW);
    static Peer first;
    size_t done = 0;
    int ends[2];
    open_peer(&other, open_one(false), false);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    open_peer(&first, ends[0], false);
    lz_connection_new(ends[1], &(LzConnectionHandlers){forward, on_close, .only_forwards = is_even}, &other);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); done += sizes[i++])
        lz_connection_send(first.connection, LZ_STDOUT, i == 2 ? 1 : 2,
                           &(LzBytes){(const char *) sent.data + done, sizes[i]});
    settle();
    ck_assert_uint_eq(one.bytes->len, done);
    ck_assert_mem_eq(one.bytes->data, sent.data, done);
    ck_assert_int_gt(other.credit, 0); /* Here, how many pieces were staged. */
}
END_TEST

static void note_end(void *has_ended) {
    *(bool *) has_ended = true;
}

TEST(a_source_sends_no_more_than_its_credit) {
    int ends[2];
    bool has_ended = false;
    open_peer(&other, open_one(false), false);
    LzSender sender = {other.connection, 1, .credit = 4};
    ck_assert(pipe2(ends, O_CLOEXEC) == 0 && lz_fd_write_all(ends[1], "0123456789", 10) && close(ends[1]) == 0);
    LzSource *source = lz_source_new(ends[0], &sender, LZ_STDOUT, note_end, &has_ended);
    settle();
    ck_assert(one.bytes->len == 4 && !has_ended);
    sender.credit += 6;
    lz_source_resume(source);
    settle();
    ck_assert(one.bytes->len == 10 && has_ended);
    lz_source_free(source);
}
END_TEST

TEST(a_sink_gives_credit_only_for_what_its_reader_has_room_for) {
    int ends[2];
    bool has_ended = false;
    open_peer(&other, open_one(false), false);
    ck_assert(signal(SIGPIPE, SIG_IGN) != SIG_ERR && pipe2(ends, O_CLOEXEC) == 0);
    LzSink *sink = lz_sink_new(ends[1], other.connection, 1, note_end, &has_ended);
    lz_sink_write(sink, make_pattern((size_t) 3 * LZ_WINDOW));
    settle();
    int64_t room = fcntl(ends[0], F_GETPIPE_SZ);
    ck_assert(one.credit == room && !has_ended);
    close(ends[0]);
    settle();
    ck_assert(one.credit == room && has_ended);
    lz_sink_free(sink);
}
END_TEST
