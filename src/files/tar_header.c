/* Reads the fields of a tar header, and pax records. Any of it may be hostile. */
#include "files/tar_header.h"
#include "base/text.h"
#include "files/report.h"

#include <string.h>

enum { MAX_PATH = 32 << 10, NANOSECONDS = 1000000000 };

unsigned lz_tar_checksum(const LzTarHeader *header) {
    const unsigned char *bytes = (const unsigned char *) header;
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof *header; i++)
        sum += bytes[i];
    for (size_t i = 0; i < sizeof header->checksum; i++) /* That field counts as spaces. */
        sum = sum - (unsigned char) header->checksum[i] + ' ';
    return sum;
}

/* GNU's form, for what octal digits cannot hold: big-endian, after a first byte that has the sign. */
static bool read_binary(const unsigned char *field, size_t size, int64_t *out) {
    *out = field[0] == 0xff ? -1 : 0;
    for (size_t i = 1; i < size; i++)
        if (__builtin_mul_overflow(*out, 256, out) || __builtin_add_overflow(*out, field[i], out))
            return false;
    return true;
}

static bool read_number(const char *field, size_t size, int64_t *out) {
    const unsigned char *bytes = (const unsigned char *) field;
    if (bytes[0] == 0x80 || bytes[0] == 0xff)
        return read_binary(bytes, size, out);
    size_t i = 0;
    while (i < size && field[i] == ' ')
        i++;
    for (*out = 0; i < size && field[i] >= '0' && field[i] <= '7'; i++)
        *out = *out * 8 + (field[i] - '0');
    return i == size || field[i] == ' ' || field[i] == '\0';
}

bool lz_tar_header_is_valid(const LzTarHeader *header, int64_t *out_size) {
    int64_t checksum = 0;
    return read_number(header->checksum, sizeof header->checksum, &checksum) && checksum == lz_tar_checksum(header)
        && read_number(header->size, sizeof header->size, out_size) && *out_size >= 0;
}

/* GNU's headers have another magic, and other things where the prefix is. */
static char *read_path(const LzTarHeader *header) {
    g_autofree char *name = g_strndup(header->name, sizeof header->name);
    if (memcmp(header->magic, "ustar", sizeof header->magic) != 0 || !*header->prefix)
        return g_steal_pointer(&name);
    g_autofree char *prefix = g_strndup(header->prefix, sizeof header->prefix);
    return g_strconcat(prefix, "/", name, NULL);
}

static LzTarType read_type(char letter, const LzTarExtension *extension) {
    if (extension->is_sparse)
        return LZ_TAR_OTHER;
    if (letter == '0' || letter == '7' || letter == '\0')
        return g_str_has_suffix(extension->path, "/") ? LZ_TAR_DIRECTORY : LZ_TAR_FILE;
    if (letter == '1')
        return LZ_TAR_HARD_LINK;
    if (letter == '2')
        return LZ_TAR_SYMLINK;
    return letter == '5' ? LZ_TAR_DIRECTORY : LZ_TAR_OTHER;
}

bool lz_tar_header_decode(const LzTarHeader *header, LzTarExtension *extension, LzTarEntry *out, GError **error) {
    int64_t mode = 0, size = 0, seconds = 0;
    if (!read_number(header->mode, sizeof header->mode, &mode) || !read_number(header->size, sizeof header->size, &size)
        || !read_number(header->mtime, sizeof header->mtime, &seconds))
        return lz_fail(error, LZ_FILES_INVALID, "the tar stream has a header with a bad number");
    if (header->type == LZ_GNU_SPARSE)
        return lz_fail(error, LZ_FILES_INVALID, "the tar stream has a sparse file: make it without --sparse");
    if (!extension->path)
        extension->path = read_path(header);
    if (!extension->target)
        extension->target = g_strndup(header->target, sizeof header->target);
    *out = (LzTarEntry){
        .type = read_type(header->type, extension),
        .path = extension->path,
        .target = extension->target,
        .mode = (uint32_t) (mode & 07777),
        .size = extension->has_size ? extension->size : size,
        .mtime = extension->has_mtime ? extension->mtime : (struct timespec){.tv_sec = seconds},
    };
    if (header->type >= '1' && header->type <= '6') /* These have no content, whatever their size says. */
        out->size = 0;
    return true;
}

/* Seconds, with any fraction. */
static bool read_time(char *text, struct timespec *out) {
    const char *whole = strsep(&text, ".");
    int64_t seconds = 0;
    if (!lz_text_signed(whole, -INT64_MAX, INT64_MAX, &seconds))
        return false;
    *out = (struct timespec){.tv_sec = seconds};
    for (long unit = NANOSECONDS / 10; text && *text; text++, unit /= 10) {
        if (!g_ascii_isdigit(*text))
            return false;
        out->tv_nsec += unit * (*text - '0');
    }
    if (*whole == '-' && out->tv_nsec)
        *out = (struct timespec){seconds - 1, NANOSECONDS - out->tv_nsec};
    return true;
}

static bool set_text(char **field, const char *value, size_t size, size_t max_size) {
    g_free(*field);
    *field = g_strndup(value, size);
    return size <= max_size && strlen(*field) == size;
}

static bool take_record(LzTarExtension *extension, const char *key, char *value, size_t size) {
    if (g_str_equal(key, "path") || g_str_equal(key, "GNU.sparse.name"))
        return set_text(&extension->path, value, size, MAX_PATH);
    if (g_str_equal(key, "linkpath"))
        return set_text(&extension->target, value, size, MAX_PATH);
    if (g_str_equal(key, "comment"))
        return set_text(&extension->comment, value, strlen(value), size);
    if (g_str_equal(key, "size"))
        return extension->has_size = lz_text_signed(value, 0, INT64_MAX, &extension->size);
    if (g_str_equal(key, "mtime"))
        return extension->has_mtime = read_time(value, &extension->mtime);
    extension->is_sparse |= g_str_has_prefix(key, "GNU.sparse.");
    return true;
}

/* Each is "LENGTH KEY=VALUE\n". text ends with a NUL, and is taken apart. */
static bool take_records(LzTarExtension *extension, char *text, size_t size) {
    while (size) {
        char *space = NULL;
        size_t length = g_ascii_isdigit(*text) ? g_ascii_strtoull(text, &space, 10) : 0;
        if (!length || length > size || *space != ' ' || space >= text + length || text[length - 1] != '\n')
            return false;
        text[length - 1] = '\0';
        char *value = space + 1;
        const char *key = strsep(&value, "=");
        if (!value || !take_record(extension, key, value, (size_t) (text + length - 1 - value)))
            return false;
        text += length;
        size -= length;
    }
    return true;
}

bool lz_tar_extension_add(LzTarExtension *extension, char type, LzBytes content, GError **error) {
    g_autofree char *text = g_malloc0(content.size + 1);
    bool is_valid = false;
    if (content.size)
        memcpy(text, content.data, content.size);
    if (type == LZ_GNU_PATH)
        is_valid = set_text(&extension->path, text, strlen(text), MAX_PATH);
    else if (type == LZ_GNU_TARGET)
        is_valid = set_text(&extension->target, text, strlen(text), MAX_PATH);
    else
        is_valid = take_records(extension, text, content.size);
    return is_valid || lz_fail(error, LZ_FILES_INVALID, "the tar stream has a bad extended header");
}

void lz_tar_extension_clear(LzTarExtension *extension) {
    g_free(extension->path);
    g_free(extension->target);
    g_free(extension->comment);
    *extension = (LzTarExtension){0};
}

char *lz_tar_clean_path(const char *path) {
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    if (*path == '/' || g_strv_contains((const char *const *) names, ".."))
        return NULL;
    GString *clean = g_string_new(NULL);
    for (char **name = names; *name; name++)
        if (**name && !g_str_equal(*name, "."))
            g_string_append(g_string_append(clean, clean->len ? "/" : ""), *name);
    return g_string_free(g_string_append(clean, clean->len ? "" : "."), false);
}
