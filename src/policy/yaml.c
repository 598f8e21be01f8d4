/* YAML to the tree that base/schema.h reads. */
#include "policy/policy.h"

#include <string.h>
#include <yaml.h>

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

typedef struct {
    LzArena *arena;
    yaml_parser_t *parser;
    const char *text, *advice;
    GError **error;
} Reader;

static bool refuse(const Reader *reader, size_t line, const char *why) {
    return lz_fail(reader->error, 0, "line %zu: %s", line, why);
}

static bool explain(const Reader *reader) {
    const yaml_parser_t *parser = reader->parser;
    size_t line = parser->problem_mark.line + 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        line += reader->text[i] == '\n';
    bool is_tab = parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t';
    return refuse(reader, line, is_tab ? "YAML is indented with spaces, and this is a tab" : parser->problem);
}

static bool next(const Reader *reader, yaml_event_t *event) {
    yaml_event_delete(event);
    return yaml_parser_parse(reader->parser, event) || explain(reader);
}

static LzJsonKind kind_of_plain(const char *text) {
    if (!*text || g_str_equal(text, "~") || g_ascii_strcasecmp(text, "null") == 0)
        return LZ_JSON_NULL;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (g_strv_contains((const char *[]){"true", "false", "yes", "no", NULL}, lower))
        return LZ_JSON_BOOL;
    return text[strspn(text, G_CSET_DIGITS)] ? LZ_JSON_STRING : LZ_JSON_NUMBER;
}

static bool read_scalar(const Reader *reader, const yaml_event_t *event, LzJson *out) {
    out->text = lz_arena_keep(reader->arena, g_strdup((const char *) event->data.scalar.value));
    out->kind = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? kind_of_plain(out->text) : LZ_JSON_STRING;
    if (event->data.scalar.tag)
        return refuse(reader, out->line, "a policy has no tags; put a value that starts with ! in quotes");
    return strlen(out->text) == event->data.scalar.length || refuse(reader, out->line, "contains a NUL character");
}

static bool read_node(const Reader *reader, yaml_event_t *event, unsigned depth, LzJson *out);

static bool read_children(const Reader *reader, yaml_event_t *event, unsigned depth, LzJson *out) {
    if (depth == LZ_JSON_MAX_DEPTH)
        return refuse(reader, out->line, "nested deeper than the limit of 64 levels");
    for (LzJson **tail = &out->first; next(reader, event); tail = &(*tail)->next, out->count++) {
        LzJson key = {0};
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (out->kind == LZ_JSON_OBJECT && !(read_node(reader, event, depth + 1, &key) && next(reader, event)))
            return false;
        if (key.kind == LZ_JSON_OBJECT || key.kind == LZ_JSON_ARRAY)
            return refuse(reader, key.line, "a key must be a word");
        *tail = lz_arena_array(reader->arena, LzJson, 1);
        if (!read_node(reader, event, depth + 1, *tail))
            return false;
        (*tail)->key = key.text;
        (*tail)->line = key.line ? key.line : (*tail)->line;
    }
    return false;
}

static bool read_node(const Reader *reader, yaml_event_t *event, unsigned depth, LzJson *out) {
    *out = (LzJson){.line = (unsigned) event->start_mark.line + 1, .text = ""};
    if (event->type == YAML_SCALAR_EVENT)
        return read_scalar(reader, event, out);
    if (event->type == YAML_ALIAS_EVENT) /* A few lines of them can stand for gigabytes. */
        return refuse(reader, out->line, "a policy has no aliases; put a value that starts with * in quotes");
    out->kind = event->type == YAML_MAPPING_START_EVENT ? LZ_JSON_OBJECT : LZ_JSON_ARRAY;
    return read_children(reader, event, depth, out);
}

/* A "---" too many makes an empty document, which is harmless. */
static bool read_stream(const Reader *reader, LzJson *out) {
    g_auto(yaml_event_t) event = {0};
    while (next(reader, &event)) {
        LzJson document;
        if (event.type == YAML_STREAM_END_EVENT)
            return out->kind != LZ_JSON_NULL
                || lz_fail(reader->error, 0, "line 1: the file is empty; %s", reader->advice);
        if (event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!next(reader, &event) || !read_node(reader, &event, 0, &document))
            return false;
        if (document.kind != LZ_JSON_NULL && out->kind != LZ_JSON_NULL)
            return refuse(reader, document.line, "a file holds one policy, and this is a second document");
        *out = document.kind == LZ_JSON_NULL ? *out : document;
    }
    return false;
}

const LzJson *lz_yaml_parse(LzArena *arena, const char *text, size_t size, const char *advice, GError **error) {
    g_auto(yaml_parser_t) parser;
    LzJson *document = lz_arena_array(arena, LzJson, 1);
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *) text, size);
    return read_stream(&(Reader){arena, &parser, text, advice, error}, document) ? document : NULL;
}
