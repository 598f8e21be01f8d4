/* No row of a workload's text can pass for one of ours: each starts with a mark, and we wrap it before a terminal
 * would. */
#include "base/log.h"
#include "events/question.h"
#include "policy/apply.h"

#include <string.h>

enum { COLUMNS = 80, TAB = 8 };
#define REPLACEMENT "\xef\xbf\xbd"

typedef struct {
    GString *text;
    unsigned column, rows;
    bool omits, escapes;
} Page;

static void end_row(Page *page) {
    g_string_append_c(page->text, '\n');
    page->column = 0;
    page->rows++;
}

static void put_character(Page *page, gunichar c) {
    unsigned width = c < 0x80 ? 1 : 2; /* At most. */
    if (page->column + width > COLUMNS) {
        end_row(page);
        page->column = (unsigned) strlen("    + ");
        g_string_append(page->text, "    + ");
    }
    g_string_append_unichar(page->text, c);
    page->column += width;
}

static void put_row(Page *page, const char *before, const char *text, const char *after) {
    g_autofree char *row = g_strconcat(before, text, after, NULL);
    g_auto(GStrv) parts = g_strsplit(row, "\t", -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *escaped = lz_log_escape(*part);
        page->escapes |= !g_str_equal(escaped, *part) || strstr(escaped, REPLACEMENT);
        for (const char *c = escaped; *c; c = g_utf8_next_char(c))
            put_character(page, g_utf8_get_char(c));
        for (int i = 0; part[1] && i < TAB; i++)
            put_character(page, ' ');
    }
    end_row(page);
}

static void put_lines(Page *page, const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && (line[1] || **line); line++)
        put_row(page, "    | ", *line, "");
}

static void put_omitted(Page *page, const LzJson *json, const char *key, const char *words) {
    const char *count = lz_json_text(json, key);
    if (!*count || g_str_equal(count, "0"))
        return;
    put_row(page, "    ! ", count, words);
    page->omits = true;
}

/* As a shell would read them. Returns whether there were any. */
static bool put_words(Page *page, const char *heading, const LzJson *words, const char *between) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (!words || !words->count)
        return false;
    LZ_EACH_CHILD (word, words) {
        bool is_plain =
            *word->text && !word->text[strspn(word->text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@")];
        g_autofree char *quoted = is_plain ? g_strdup(word->text) : g_shell_quote(word->text);
        g_string_append_printf(text, "%s%s", quoted, word->next ? between : "");
    }
    put_row(page, "  ", heading, ":");
    put_lines(page, text->str);
    return true;
}

static void put_file(Page *page, const LzJson *file) {
    g_autofree char *rest = lz_json_member(file, "link")
        ? g_strconcat(" is a link to ", lz_json_text(file, "link"), NULL)
        : g_strconcat(" (", lz_json_text(file, "size"), " bytes):", NULL);
    put_row(page, "  file ", lz_json_text(file, "path"), rest);
    put_lines(page, lz_json_text(file, "text"));
    put_omitted(page, file, "omitted", " more bytes are NOT SHOWN");
}

static bool is_true(const LzJson *json, const char *key) {
    return g_str_equal(lz_json_text(json, key), "true");
}

/* Unless they are the usual ones. */
static void put_user(Page *page, const LzJson *question) {
    const char *user = lz_json_text(question, "user"), *workdir = lz_json_text(question, "workdir");
    if (*user && (!g_str_equal(user, LZ_AGENT_USER) || is_true(question, "sudo")))
        put_row(page, "  user ", user, is_true(question, "sudo") ? ", who may become root" : "");
    if (*workdir && !g_str_equal(workdir, LZ_WORKSPACE))
        put_row(page, "  working directory ", workdir, "");
}

/* The command comes after what may be long, and the warnings last, so that neither is pushed off the screen. */
static void put_run(Page *page, const LzJson *question) {
    enum { SCREEN = 20 };
    const LzJson *files = lz_json_member(question, "files");
    if (!files || lz_json_member(question, "image"))
        put_row(page, "  image ", lz_json_text(question, "image"), "");
    if (lz_json_member(question, "snapshot"))
        put_row(page, "  snapshot ", lz_json_text(question, "snapshot"), "");
    page->omits = put_words(page, "mounts, whose contents are NOT SHOWN", lz_json_member(question, "mounts"), "\n");
    for (const LzJson *file = files ? files->first : NULL; file; file = file->next)
        put_file(page, file);
    put_omitted(page, question, "files_omitted", " more files are NOT SHOWN");
    if (*lz_json_text(question, "stdin"))
        put_row(page, "  stdin:", "", "");
    put_lines(page, lz_json_text(question, "stdin"));
    put_omitted(page, question, "stdin_omitted", " more bytes are NOT SHOWN");
    put_words(page, "variables", lz_json_member(question, "env"), "\n");
    put_user(page, question);
    if (lz_json_member(question, "cwd"))
        put_row(page, "  directory ", lz_json_text(question, "cwd"), "");
    put_words(page, "command", lz_json_member(question, "command"), " ");
    if (is_true(question, "root_changed"))
        put_row(page, "  ! ", "Its root has been CHANGED since it started. How is NOT SHOWN.", "");
    if (page->rows > SCREEN)
        g_string_append_printf(page->text, "  ! This starts %u rows up.\n", page->rows);
    if (page->escapes)
        g_string_append(page->text,
                        "  ! It has control or invisible characters, or stray bytes, which are replaced.\n");
    if (!files || page->omits)
        g_string_append(page->text,
                        files ? "  ! Some of its input is NOT SHOWN.\n"
                              : "  ! Its image, volumes and stdin are NOT SHOWN.\n");
}

char *lz_question_format(const LzJson *question) {
    Page page = {.text = g_string_new(NULL)};
    g_autofree char *until = g_strdup_printf(", until %.19sZ", lz_json_text(question, "expires_at"));
    g_autoptr(GString) whose = g_string_new(NULL);
    for (const char *const *key = (const char *[]){"agent", "namespace", "policy", "sandbox", NULL}; *key; key++)
        if (lz_json_member(question, *key))
            g_string_append_printf(whose, "%s %s %s", whose->len ? "," : " ", *key, lz_json_text(question, *key));
    put_row(&page, "approval ", lz_json_text(question, "id"), until);
    put_row(&page, "", whose->str, "");
    if (lz_json_member(question, "target"))
        put_row(&page, "  connect to ", lz_json_text(question, "target"), "");
    else
        put_run(&page, question);
    return g_string_free(page.text, false);
}
