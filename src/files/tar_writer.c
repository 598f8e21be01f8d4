#include "files/tar_header.h"

#include <inttypes.h>
#include <string.h>

/* The most that eleven octal digits hold. */
#define MAX_NUMBER ((INT64_C(1) << 33) - 1)
enum { NANOSECONDS = 1000000000 };

static const guint8 zeros[2 * LZ_TAR_BLOCK];

static void put_number(char *field, size_t size, int64_t value) {
    for (size_t i = size - 1; i-- > 0; value >>= 3)
        field[i] = (char) ('0' + (value & 7));
}

/* What does not fit is cut, and is in a pax record too. Owners are not carried. */
static void add_block(GByteArray *out, char type, const LzTarEntry *entry) {
    LzTarHeader header = {.type = type, .magic = "ustar", .version = {'0', '0'}};
    memcpy(header.name, entry->path, strnlen(entry->path, sizeof header.name));
    if (entry->target)
        memcpy(header.target, entry->target, strnlen(entry->target, sizeof header.target));
    put_number(header.mode, sizeof header.mode, entry->mode);
    put_number(header.uid, sizeof header.uid, 0);
    put_number(header.gid, sizeof header.gid, 0);
    put_number(header.size, sizeof header.size, entry->size <= MAX_NUMBER ? entry->size : 0);
    put_number(header.mtime, sizeof header.mtime, CLAMP(entry->mtime.tv_sec, 0, MAX_NUMBER));
    put_number(header.checksum, sizeof header.checksum - 1, lz_tar_checksum(&header));
    header.checksum[sizeof header.checksum - 1] = ' ';
    g_byte_array_append(out, (const guint8 *) &header, sizeof header);
}

/* "LENGTH KEY=VALUE\n", where the length counts its own digits. */
static void add_record(GString *records, const char *key, const char *value) {
    size_t length = strlen(key) + strlen(value) + strlen("0 =\n");
    for (size_t power = 10; power <= length; power *= 10)
        length++;
    g_string_append_printf(records, "%zu %s=%s\n", length, key, value);
}

static void add_records(GByteArray *out, char type, const GString *records) {
    add_block(out, type, &(LzTarEntry){.path = "PaxHeader", .mode = 0644, .size = (int64_t) records->len});
    g_byte_array_append(out, (const guint8 *) records->str, (guint) records->len);
    lz_tar_add_padding(out, (int64_t) records->len);
}

static void add_time(GString *records, struct timespec time) {
    char text[48];
    if (time.tv_sec < 0 && time.tv_nsec)
        g_snprintf(text, sizeof text, "-%" PRId64 ".%09ld", -((int64_t) time.tv_sec + 1), NANOSECONDS - time.tv_nsec);
    else
        g_snprintf(text, sizeof text, "%" PRId64 ".%09ld", (int64_t) time.tv_sec, time.tv_nsec);
    add_record(records, "mtime", text);
}

/* A name that is not UTF-8 goes as it is. GNU tar and Python take that, and the former warns of "hdrcharset". */
void lz_tar_add_header(GByteArray *out, const LzTarEntry *entry) {
    static const char types[] = {
        [LZ_TAR_FILE] = '0', [LZ_TAR_DIRECTORY] = '5', [LZ_TAR_SYMLINK] = '2', [LZ_TAR_HARD_LINK] = '1'};
    g_autoptr(GString) records = g_string_new(NULL);
    if (strlen(entry->path) > G_SIZEOF_MEMBER(LzTarHeader, name))
        add_record(records, "path", entry->path);
    if (entry->target && strlen(entry->target) > G_SIZEOF_MEMBER(LzTarHeader, target))
        add_record(records, "linkpath", entry->target);
    if (entry->size > MAX_NUMBER) {
        g_autofree char *size = g_strdup_printf("%" PRId64, entry->size);
        add_record(records, "size", size);
    }
    if (entry->mtime.tv_nsec || entry->mtime.tv_sec < 0 || entry->mtime.tv_sec > MAX_NUMBER)
        add_time(records, entry->mtime);
    if (records->len)
        add_records(out, LZ_PAX_ENTRY, records);
    add_block(out, types[entry->type], entry);
}

void lz_tar_add_padding(GByteArray *out, int64_t size) {
    g_byte_array_append(out, zeros, (guint) lz_tar_padding(size));
}

void lz_tar_add_file(GByteArray *out, const char *path, LzBytes content) {
    lz_tar_add_header(out,
                      &(LzTarEntry){.type = LZ_TAR_FILE, .path = path, .mode = 0644, .size = (int64_t) content.size});
    if (content.size)
        g_byte_array_append(out, content.data, (guint) content.size);
    lz_tar_add_padding(out, (int64_t) content.size);
}

void lz_tar_add_end(GByteArray *out) {
    g_byte_array_append(out, zeros, sizeof zeros);
}

void lz_tar_add_comment(GByteArray *out, const char *text) {
    g_autoptr(GString) records = g_string_new(NULL);
    add_record(records, "comment", text);
    add_records(out, LZ_PAX_GLOBAL, records);
}
