/* Cuts a tar stream into headers and content. It holds one header and one extension, and no file's bytes. */
#include "files/report.h"
#include "files/tar_header.h"

#include <string.h>

enum { MAX_EXTENSION = 1 << 20 };

typedef enum { IN_HEADER, IN_EXTENSION, IN_CONTENT, IN_PADDING, IN_LEFTOVERS } State;

struct LzTarReader {
    LzTarHandlers handlers;
    void *data;
    State state;
    int64_t left;   /* The bytes that this state is yet to take. */
    size_t padding; /* What follows an extension or content. */
    bool has_ended; /* Then only a comment is looked for. */
    LzTarHeader header;
    GByteArray *extension_text;
    LzTarExtension extension;
};

LzTarReader *lz_tar_reader_new(const LzTarHandlers *handlers, void *data) {
    LzTarReader *reader = g_new(LzTarReader, 1);
    *reader = (LzTarReader){*handlers, data, IN_HEADER, LZ_TAR_BLOCK, .extension_text = g_byte_array_new()};
    return reader;
}

void lz_tar_reader_free(LzTarReader *reader) {
    lz_tar_extension_clear(&reader->extension);
    g_byte_array_unref(reader->extension_text);
    g_free(reader);
}

static bool expect(LzTarReader *reader, State state, int64_t size) {
    reader->state = state;
    reader->left = size;
    reader->padding = lz_tar_padding(size);
    return true;
}

static bool start_entry(LzTarReader *reader, GError **error) {
    LzTarEntry entry;
    bool is_taken = lz_tar_header_decode(&reader->header, &reader->extension, &entry, error)
        && reader->handlers.on_entry(reader->data, &entry, error);
    lz_tar_extension_clear(&reader->extension);
    return is_taken && expect(reader, IN_CONTENT, entry.size);
}

static bool end_header(LzTarReader *reader, GError **error) {
    static const LzTarHeader zeros;
    char type = reader->header.type;
    int64_t size = 0;
    if (memcmp(&reader->header, &zeros, sizeof zeros) == 0) {
        reader->has_ended = true;
        return expect(reader, IN_HEADER, LZ_TAR_BLOCK);
    }
    bool is_valid = lz_tar_header_is_valid(&reader->header, &size);
    if (reader->has_ended && (!is_valid || type != LZ_PAX_GLOBAL))
        return expect(reader, IN_LEFTOVERS, INT64_MAX);
    if (!is_valid)
        return lz_fail(error, LZ_FILES_INVALID, "this is not a tar stream, or it is compressed or damaged");
    if (type != LZ_PAX_ENTRY && type != LZ_PAX_GLOBAL && type != LZ_GNU_PATH && type != LZ_GNU_TARGET)
        return start_entry(reader, error);
    if (size > MAX_EXTENSION)
        return lz_fail(error, LZ_FILES_INVALID, "the tar stream has an extended header of more than 1 MiB");
    g_byte_array_set_size(reader->extension_text, 0);
    return expect(reader, IN_EXTENSION, size);
}

/* Of a global header only the comment counts. */
static bool end_extension(LzTarReader *reader, GError **error) {
    LzTarExtension global = {0};
    char type = reader->header.type;
    LzBytes text = {reader->extension_text->data, reader->extension_text->len};
    bool is_valid = lz_tar_extension_add(type == LZ_PAX_GLOBAL ? &global : &reader->extension, type, text, error);
    if (is_valid && global.comment && reader->handlers.on_comment)
        reader->handlers.on_comment(reader->data, (LzBytes){global.comment, strlen(global.comment)});
    lz_tar_extension_clear(&global);
    return is_valid;
}

static bool end_state(LzTarReader *reader, GError **error) {
    switch (reader->state) {
    case IN_HEADER:
        return end_header(reader, error);
    case IN_EXTENSION:
        return end_extension(reader, error) && expect(reader, IN_PADDING, (int64_t) reader->padding);
    case IN_CONTENT:
        return (!reader->handlers.on_entry_end || reader->handlers.on_entry_end(reader->data, error))
            && expect(reader, IN_PADDING, (int64_t) reader->padding);
    default:
        return expect(reader, IN_HEADER, LZ_TAR_BLOCK);
    }
}

static bool take(LzTarReader *reader, LzBytes piece, GError **error) {
    if (reader->state == IN_HEADER)
        memcpy((char *) &reader->header + (LZ_TAR_BLOCK - reader->left), piece.data, piece.size);
    if (reader->state == IN_EXTENSION)
        g_byte_array_append(reader->extension_text, piece.data, (guint) piece.size);
    reader->left -= (int64_t) piece.size;
    return reader->state != IN_CONTENT || reader->handlers.on_content(reader->data, piece, error);
}

bool lz_tar_reader_push(LzTarReader *reader, LzBytes bytes, GError **error) {
    for (size_t done = 0; done < bytes.size;) {
        LzBytes piece = {(const char *) bytes.data + done, MIN(bytes.size - done, (uint64_t) reader->left)};
        if (!take(reader, piece, error))
            return false;
        done += piece.size;
        while (!reader->left)
            if (!end_state(reader, error))
                return false;
    }
    return true;
}

bool lz_tar_reader_finish(const LzTarReader *reader, GError **error) {
    return (reader->has_ended && reader->state != IN_EXTENSION)
        || lz_fail(error, LZ_FILES_INVALID, "the tar stream is cut short");
}
