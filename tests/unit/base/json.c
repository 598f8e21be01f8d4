#include "test.h"

static const LzJson *parse(const char *text) {
    return lz_json_parse(arena, test_json(text), strlen(text), &error);
}

static const char *nested(size_t depth) {
    return format("%s%s", keep(g_strnfill(depth, '[')), keep(g_strnfill(depth, ']')));
}

TEST(depth_is_limited_to_64) {
    assert_ok(parse(nested(64)));
    assert_fails(parse(nested(65)), "line 1: nested deeper than the limit of 64 levels");
}

TEST(values_are_limited_to_a_million) {
    g_autoptr(GString) text = g_string_new("[0");
    for (int count = 2; count < 1000000; count++)
        g_string_append(text, ",0");
    assert_ok(parse(format("%s]", text->str)));
    assert_fails(parse(format("%s,0]", text->str)), "line 1: more than the limit of a million values");
}

TEST(nul_marks_only_the_member_that_has_it) {
    const LzJson *json = parse("{'a': 'x\\u0000y', 'b\\u0000': [1], 'c': 'z'}");
    assert_ok(json);
    ck_assert(json->first->has_nul && json->first->next->has_nul);
    ck_assert(!json->first->next->first->has_nul && !json->first->next->next->has_nul);
}

TEST(windows_text_with_bom_and_crlf_is_read) {
    const LzJson *json = parse("\xef\xbb\xbf{\r\n'a': 1.50\r\n}\r\n");
    assert_ok(json);
    ck_assert_str_eq(json->first->key, "a");
    ck_assert_str_eq(json->first->text, "1.50");
}

static const Case broken[] = {
    {"", "line 1: parse error: premature EOF"},
    {"{\n'a': 1,\n'b': ?\n}", "line 3: lexical error: invalid char in json text."},
    {"\xef\xbb\xbf[\r\n?]", "line 2: lexical error: invalid char in json text."},
    {"{}\n{}", "line 2: parse error: trailing garbage"},
    {"\xff\xfe{", "the file is in UTF-16; save it as UTF-8"},
    {"\xfe\xff{", "the file is in UTF-16; save it as UTF-8"},
};
TEST_EACH(broken_text_is_explained, broken) {
    assert_fails(parse(broken[_i].given), broken[_i].expected);
}
