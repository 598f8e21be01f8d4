#include "policy/limits.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)

typedef struct {
    bool (*parse)(const char *text, int64_t *out);
    char *(*format)(int64_t value);
    const char *examples;
    int64_t min, max;
} Quantity;

/* A bare number is seconds, as for timeout(1). */
static bool parse_duration(const char *text, int64_t *out) {
    static const LzPair spellings[] = {{"seconds", "s"}, {"second", "s"}, {"sec", "s"},   {"minutes", "m"},
                                       {"minute", "m"},  {"min", "m"},    {"hours", "h"}, {"hour", "h"}};
    g_autoptr(GString) plain = g_string_new(NULL);
    for (const char *c = text; *c; c++) /* "1 h 30 m", but not "1 0s". */
        if (*c != ' ' || c == text || g_ascii_isalpha(c[-1]) == g_ascii_isalpha(c[1]))
            g_string_append_c(plain, *c);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        g_string_replace(plain, spellings[i].key, spellings[i].value, 0);
    if (!text[strspn(text, G_CSET_DIGITS ".")])
        g_string_append_c(plain, 's');
    return lz_text_duration(plain->str, out);
}

char *lz_duration_format(int64_t value) {
    static const LzName units[] = {{"h", 3600000000}, {"m", 60000000}, {"s", 1000000}, {"ms", 1000}, {"us", 1}};
    const LzName *unit = units;
    while (value % unit->value)
        unit++;
    return g_strdup_printf("%" PRId64 "%s", value / unit->value, unit->name);
}

static char *format_size(int64_t value) {
    static const char *const units[] = {"", "Ki", "Mi", "Gi", "Ti"};
    size_t unit = 0;
    for (; value && value % KIB == 0 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= KIB;
    return g_strdup_printf("%" PRId64 "%s", value, units[unit]);
}

/* "2", "0.5", or "500m" as in Kubernetes. */
static bool parse_cpus(const char *text, int64_t *out) {
    size_t length = strspn(text, G_CSET_DIGITS ".");
    char *end = NULL;
    double value = g_ascii_strtod(text, &end) * (text[length] ? 1 : 1000);
    if (!length || end != text + length || (*end && !g_str_equal(end, "m")) || value > INT32_MAX)
        return false;
    *out = (int64_t) (value + 0.001);
    return true;
}

static char *format_cpus(int64_t value) {
    return g_strdup_printf("%.10g", (double) value / 1000);
}

/* "0.8", or "80%". */
static bool parse_rate(const char *text, int64_t *out) {
    size_t length = strspn(text, G_CSET_DIGITS ".");
    char *end = NULL;
    double value = g_ascii_strtod(text, &end) * LZ_RATE_ALL;
    if (!length || end != text + length || value > (double) INT64_MAX / 2)
        return false;
    if (g_str_equal(end, "%") || g_str_equal(end, " %"))
        value /= 100;
    else if (*end)
        return false;
    *out = (int64_t) (value + 0.001);
    return true;
}

char *lz_rate_format(int64_t value) {
    char *text = g_strdup_printf("%.6f", (double) value / LZ_RATE_ALL);
    char *end = text + strlen(text);
    while (end[-1] == '0')
        end--;
    end[end[-1] == '.' ? -1 : 0] = '\0';
    return text;
}

static bool parse_count(const char *text, int64_t *out) {
    return lz_text_signed(text, 0, INT64_MAX, out);
}

static char *format_count(int64_t value) {
    return g_strdup_printf("%" PRId64, value);
}

static bool read_quantity(const Quantity *quantity, const char *text, int64_t *out, GError **error) {
    if (!quantity->parse(text, out))
        return lz_fail(error, 0, "'%s' is not %s", text, quantity->examples);
    g_autofree char *min = quantity->format(quantity->min);
    g_autofree char *max = quantity->format(quantity->max);
    return (*out >= quantity->min && *out <= quantity->max)
        || lz_fail(error, 0, "'%s' is not between %s and %s", text, min, max);
}

static bool read_field(LzReader *reader, const LzType *type, const LzJson *json, void *out) {
    const char *text = NULL;
    return lz_schema_string(reader, type, json, &text) && read_quantity(type->detail, text, out, reader->error);
}

#define QUANTITY(...) (&(const LzType){read_field, sizeof(int64_t), &(const Quantity){__VA_ARGS__}, NULL})
#define SIZES(min) lz_text_size, format_size, "a size such as 512M or 1.5G", min, 64 * MIB *MIB
#define SIZE(min) QUANTITY(SIZES(min))

const LzType lz_duration_type = {read_field, sizeof(int64_t),
                                 &(const Quantity){parse_duration, lz_duration_format, "a duration such as 90s or 2m",
                                                   1000, 8760 * G_TIME_SPAN_HOUR},
                                 NULL};

const LzType lz_memory_type = {read_field, sizeof(int64_t), &(const Quantity){SIZES(4 * MIB)}, NULL};

const LzType lz_rate_type = {
    read_field, sizeof(int64_t),
    &(const Quantity){parse_rate, lz_rate_format, "a share such as 0.8 or 80%", 0, LZ_RATE_ALL}, NULL};

const LzField lz_limit_fields[] = {
    {"timeout", &lz_duration_type, offsetof(LzLimits, timeout), LZ_NEVER_NULL},
    {"lifetime", &lz_duration_type, offsetof(LzLimits, lifetime), LZ_NEVER_NULL},
    {"idle", &lz_duration_type, offsetof(LzLimits, idle), LZ_NEVER_NULL},
    {"memory", &lz_memory_type, offsetof(LzLimits, memory), LZ_NEVER_NULL},
    {"cpus", QUANTITY(parse_cpus, format_cpus, "a number such as 2 or 0.5", 10, 4096000), offsetof(LzLimits, millicpus),
     LZ_NEVER_NULL},
    {"pids", QUANTITY(parse_count, format_count, "a whole number", 2, 1000000), offsetof(LzLimits, pids),
     LZ_NEVER_NULL},
    {"workspace", SIZE(64 * KIB), offsetof(LzLimits, workspace), LZ_NEVER_NULL},
    {"disk", QUANTITY(lz_text_size, format_size, "a size such as 512M or 1.5G", 8 * MIB, 8 * MIB * MIB),
     offsetof(LzLimits, disk), LZ_NEVER_NULL},
    {"output", SIZE(1), offsetof(LzLimits, output), LZ_NEVER_NULL},
    {0},
};

const LzType lz_upload_type = {read_field, sizeof(int64_t), &(const Quantity){SIZES(1)}, NULL};
static const LzField upload_field = {"upload", &lz_upload_type, offsetof(LzLimits, upload), LZ_NEVER_NULL};

static const LzField *find_field(const char *key) {
    for (const LzField *field = lz_limit_fields; field->key; field++)
        if (g_str_equal(field->key, key))
            return field;
    return &upload_field;
}

bool lz_limits_set(LzLimits *limits, const char *key, const char *text, GError **error) {
    const LzField *field = find_field(key);
    return read_quantity(field->type->detail, text, G_STRUCT_MEMBER_P(limits, field->offset), error);
}

char *lz_limits_format(const LzLimits *limits, const char *key) {
    const LzField *field = find_field(key);
    return ((const Quantity *) field->type->detail)->format(G_STRUCT_MEMBER(int64_t, limits, field->offset));
}

void lz_limits_write(const LzLimits *limits, const char *key, LzWriter *writer) {
    lz_writer_object(writer, key);
    for (const LzField *field = lz_limit_fields; field->key; field++) {
        g_autofree char *text =
            G_STRUCT_MEMBER(int64_t, limits, field->offset) ? lz_limits_format(limits, field->key) : NULL;
        lz_writer_string(writer, field->key, text);
    }
    lz_writer_object_end(writer);
}

bool lz_limits_check(const LzLimits *limits, GError **error) {
    for (const LzField *field = lz_limit_fields; field->key; field++) {
        const Quantity *quantity = field->type->detail;
        int64_t value = G_STRUCT_MEMBER(int64_t, limits, field->offset);
        if (value && (value < quantity->min || value > quantity->max))
            return lz_fail(error, 0, "limits.%s: %" PRId64 " is out of range", field->key, value);
    }
    return true;
}

bool lz_limits_tighten(LzLimits *limits, const LzLimits *asked, GError **error) {
    for (const LzField *field = lz_limit_fields; field->key; field++) {
        int64_t *limit = G_STRUCT_MEMBER_P(limits, field->offset),
                wish = G_STRUCT_MEMBER(int64_t, asked, field->offset);
        if (wish < 0)
            return lz_fail(error, 0, "limits.%s: it may not be negative", field->key);
        if (wish > *limit) {
            g_autofree char *most = lz_limits_format(limits, field->key);
            return lz_fail(error, 0, "limits.%s: the most that is allowed is %s", field->key, most);
        }
        *limit = wish ? wish : *limit;
    }
    return true;
}

enum { BYTES_PER_FILE = 4096, FILE_COST = 1280, SPARE_FILES = 64 };

LzWorkspaceSize lz_limits_whole_workspace(const LzLimits *limits) {
    return (LzWorkspaceSize){limits->workspace, limits->workspace / BYTES_PER_FILE + SPARE_FILES};
}

/* The kernel keeps about FILE_COST bytes for each file, beside its data. An eighth of the room is left for those. */
LzWorkspaceSize lz_limits_workspace(const LzLimits *limits) {
    int64_t reserve = MIN(MAX(16 * MIB, limits->memory / 32), limits->memory * 3 / 8);
    int64_t room = limits->memory - reserve;
    int64_t bytes = MIN(limits->workspace, room / 8 * 7 / KIB * KIB);
    return (LzWorkspaceSize){bytes, MIN(bytes / BYTES_PER_FILE, (room - bytes) / FILE_COST) + SPARE_FILES};
}
