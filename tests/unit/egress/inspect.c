#include "egress/inspect.h"
#include "test.h"

#define GOOD "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
#define POST "POST / HTTP/1.1\r\nHost: a.test\r\n"
#define BAD "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n"

/* Whole, and then split at each byte. Returns what was passed on. */
static const char *expect_ruling(uint16_t port, const void *data, size_t size, LzRuling expected) {
    const char *passed = NULL;
    for (size_t cut = size; cut > 0; cut--) {
        LzEndpoint endpoint = {"a.test", .port = port};
        g_autoptr(GByteArray) out = g_byte_array_new();
        LzInspector inspector;
        lz_inspector_init(&inspector, &endpoint);
        LzRuling ruling = lz_inspector_take(&inspector, data, cut, out);
        if (ruling == LZ_EGRESS_ALLOWED)
            ruling = lz_inspector_take(&inspector, (const uint8_t *) data + cut, size - cut, out);
        ck_assert_msg(ruling == expected, "cut at %zu gives %d and not %d", cut, ruling, expected);
        ck_assert(expected != LZ_EGRESS_ALLOWED ? !out->len || !memmem(out->data, out->len, "b.test", 6)
                                                : out->len == size);
        passed = format("%.*s", (int) out->len, out->len ? (char *) out->data : "");
        lz_inspector_clear(&inspector);
    }
    return passed;
}

static const struct {
    const char *text;
    LzRuling expected;
} requests[] = {
    {GOOD GOOD, LZ_EGRESS_ALLOWED},
    {"GET / HTTP/1.1\r\nhOsT:  A.test. \r\n\r\n", LZ_EGRESS_ALLOWED},
    {POST "Content-Length: 3\r\n\r\nabc" GOOD, LZ_EGRESS_ALLOWED},
    {POST "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n" GOOD, LZ_EGRESS_ALLOWED},
    {GOOD BAD, LZ_EGRESS_WRONG_HOST},
    {POST "Content-Length: 3\r\n\r\nabc" BAD, LZ_EGRESS_WRONG_HOST},
    {"GET / HTTP/1.0\r\n\r\n", LZ_EGRESS_WRONG_HOST},
    {POST "Host: b.test\r\n\r\n", LZ_EGRESS_WRONG_HOST},
    {"GET / HTTP/1.1\r\nHost: a.test:1\r\n\r\n", LZ_EGRESS_WRONG_HOST},
    {"GET http://c.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", LZ_EGRESS_WRONG_HOST},
    {"CONNECT c.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n", LZ_EGRESS_WRONG_HOST},
    {POST "Host : b.test\r\n\r\n", LZ_EGRESS_MALFORMED},
    {POST " b.test\r\n\r\n", LZ_EGRESS_MALFORMED},
    {POST "X: y\nHost: b.test\r\n\r\n", LZ_EGRESS_MALFORMED},
    {POST "Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n", LZ_EGRESS_MALFORMED},
    {POST "Content-Length: 3\r\nContent-Length: 4\r\n\r\n", LZ_EGRESS_MALFORMED},
    {POST "Transfer-Encoding: chunked, x\r\n\r\n" BAD, LZ_EGRESS_MALFORMED},
    {POST "Transfer-Encoding: chunked\r\n\r\n0\r\nHost: b.test\r\n\r\n", LZ_EGRESS_MALFORMED},
    {"POST / HTTP/1.0\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n", LZ_EGRESS_MALFORMED},
    {POST "Transfer-Encoding: chunked\r\n\r\n1;\nx\n0\n\n\r\nx\r\n0\r\n\r\n", LZ_EGRESS_MALFORMED},
    {POST "Transfer-Encoding: chunked\r\n\r\n1\rZxYY0\r\n\r\n", LZ_EGRESS_MALFORMED},
    {"GET /\r\nConnection: keep-alive\r\n\r\n" BAD, LZ_EGRESS_WRONG_HOST},
    {"\r\n" BAD, LZ_EGRESS_MALFORMED},
    {"get / http/1.1\r\nHost: b.test\r\n\r\n", LZ_EGRESS_MALFORMED},
    {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", LZ_EGRESS_MALFORMED},
};

TEST_EACH(request_gets_its_ruling_on_any_port_however_it_is_split, requests) {
    expect_ruling(80, requests[_i].text, strlen(requests[_i].text), requests[_i].expected);
    expect_ruling(8080, requests[_i].text, strlen(requests[_i].text), requests[_i].expected);
}

static const char *const others[] = {"SSH-2.0-x\r\n", "hello", "GET key\r\n", "\x01\x02"};

TEST_EACH(another_protocol_passes_at_once_on_a_port_that_is_not_the_webs, others) {
    ck_assert_str_eq(expect_ruling(22, others[_i], strlen(others[_i]), LZ_EGRESS_ALLOWED), others[_i]);
}

TEST(on_the_webs_ports_it_does_not) {
    expect_ruling(443, "\x80\x2e\x01", 3, LZ_EGRESS_MALFORMED);
}

TEST(upgrade_after_the_first_request_is_disarmed) {
    static const char text[] = GOOD POST "Upgrade: websocket\r\n\r\n";
    ck_assert_str_eq(expect_ruling(80, text, strlen(text), LZ_EGRESS_ALLOWED), GOOD POST "Xpgrade: websocket\r\n\r\n");
}

#define NAME(letter) "\0\0\0\x0b\0\x09\0\0\x06" letter ".test"
#define EXTENSIONS(text, expected)                                                                                     \
    { text, sizeof(text) - 1, expected }

static const struct {
    const char *text;
    size_t size;
    LzRuling expected;
} hellos[] = {
    EXTENSIONS("\0\x17\0\0" NAME("A"), LZ_EGRESS_ALLOWED),
    EXTENSIONS(NAME("b"), LZ_EGRESS_WRONG_SNI),
    EXTENSIONS("", LZ_EGRESS_WRONG_SNI),
    EXTENSIONS(NAME("a") NAME("b"), LZ_EGRESS_WRONG_SNI),
    EXTENSIONS(NAME("a") "\xfe\x0d\0\0", LZ_EGRESS_HIDDEN_SNI),
    EXTENSIONS(NAME("a") "\0\x17\0\x09", LZ_EGRESS_MALFORMED),
};

/* In records of one byte each, or in one. */
static GByteArray *make_hello(size_t row, bool in_pieces) {
    uint8_t hello[128] = {1, 0, 0, (uint8_t) (43 + hellos[row].size), 3, 3, [40] = 2, 0x13, 1,
                          1, 0, 0, (uint8_t) hellos[row].size};
    size_t size = 47 + hellos[row].size, piece = in_pieces ? 1 : size;
    GByteArray *records = g_byte_array_new();
    memcpy(hello + 47, hellos[row].text, hellos[row].size);
    for (size_t at = 0; at < size; at += piece) {
        g_byte_array_append(records, (uint8_t[]){22, 3, 1, 0, (uint8_t) piece}, 5);
        g_byte_array_append(records, hello + at, (guint) piece);
    }
    return records;
}

TEST_EACH(hello_gets_its_ruling_in_one_record_or_in_many, hellos) {
    for (int in_pieces = 0; in_pieces <= 1; in_pieces++) {
        g_autoptr(GByteArray) records = make_hello((size_t) _i, in_pieces);
        expect_ruling(8443, records->data, records->len, hellos[_i].expected);
    }
}

TEST_EACH(so_does_a_second_hello_that_is_sent_before_the_server_asks_for_it, hellos) {
    static const uint8_t between[] = {20, 3, 3, 0, 1, 1, 23, 3, 3, 0, 1, 0};
    static const uint8_t retry[16] = {22, 3, 3, [11] = 0xcf, 0x21, 0xad, 0x74, 0xe5};
    g_autoptr(GByteArray) sent = make_hello(0, false);
    g_autoptr(GByteArray) second = make_hello((size_t) _i, false);
    g_autoptr(GByteArray) out = g_byte_array_new();
    LzEndpoint endpoint = {"a.test", .port = 443};
    LzInspector inspector;
    guint first_size = sent->len;
    g_byte_array_append(g_byte_array_append(sent, between, sizeof between), second->data, second->len);
    lz_inspector_init(&inspector, &endpoint);
    ck_assert(lz_inspector_take(&inspector, sent->data, sent->len, out) == LZ_EGRESS_ALLOWED && out->len == first_size);
    lz_inspector_hear(&inspector, retry, sizeof retry);
    ck_assert_int_eq(lz_inspector_take(&inspector, retry, 0, out), hellos[_i].expected);
    ck_assert_int_eq(out->len, hellos[_i].expected == LZ_EGRESS_ALLOWED ? sent->len : first_size);
    lz_inspector_clear(&inspector);
}
