/* While it asks, the workload's input and output wait, so that it can neither answer nor write over the question. */
#include "client/prompt.h"
#include "base/fd.h"
#include "events/question.h"
#include "runtime/container.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>
#include <termios.h>

/* Ends any sequence that the workload has left open. Undoes its attributes, palette, character set, margins and
 * clipping, and erases what it has put where the question is to go. */
#define RESET_TERMINAL                                                                                                 \
    "\030\033\\\033[0m\033]104\033\\\033]110\033\\\033]111\033\\\033(B\017\0337\033[r\0338\033[?7h\n\033[J"

enum { REPLY_US = 100000 };

struct LzPrompt {
    LzStdio *stdio;
    int listener_fd;
    guint listener_watch;

    /* Of the question that is being asked. Others wait in the listener's queue. */
    int connection_fd, terminal_fd;
    guint connection_watch, terminal_watch;
    struct termios saved;
    bool is_of_connection; /* Rather than of a run. */
};

static const LzName answers[] = {{"y", LZ_ALLOW_ONCE},
                                 {"yes", LZ_ALLOW_ONCE},
                                 {"o", LZ_ALLOW_ONCE},
                                 {"once", LZ_ALLOW_ONCE},
                                 {"s", LZ_ALLOW_SANDBOX},
                                 {"sandbox", LZ_ALLOW_SANDBOX},
                                 {0}};

static void say(const LzPrompt *prompt, const char *text) {
    lz_fd_write_all(prompt->terminal_fd, text, strlen(text));
}

/* In the background there is nobody to ask. */
static bool take_terminal(LzPrompt *prompt) {
    lz_autofd int fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (tcgetpgrp(fd) != getpgrp() || tcgetattr(fd, &prompt->saved) < 0)
        return false;
    struct termios cooked = prompt->saved;
    cooked.c_lflag |= ICANON | ECHO | ISIG;
    cooked.c_iflag |= ICRNL;
    cooked.c_oflag |= OPOST | ONLCR;
    prompt->terminal_fd = g_steal_fd(&fd);
    return tcsetattr(prompt->terminal_fd, TCSADRAIN, &cooked) == 0;
}

static gboolean on_question(int fd, GIOCondition condition, void *data);

static void await_question(LzPrompt *prompt) {
    g_clear_handle_id(&prompt->connection_watch, g_source_remove);
    g_clear_handle_id(&prompt->terminal_watch, g_source_remove);
    if (prompt->terminal_fd >= 0)
        tcsetattr(prompt->terminal_fd, TCSAFLUSH, &prompt->saved);
    lz_fd_clear(&prompt->terminal_fd);
    lz_fd_clear(&prompt->connection_fd);
    lz_stdio_pause(prompt->stdio, false);
    if (!prompt->listener_watch)
        prompt->listener_watch = g_unix_fd_add(prompt->listener_fd, G_IO_IN, on_question, prompt);
}

static gboolean on_answer(int fd, GIOCondition condition, void *data) {
    LzPrompt *prompt = data;
    char typed[64] = "";
    ssize_t size = read(fd, typed, sizeof typed - 1);
    g_autofree char *word = g_ascii_strdown(g_strstrip(typed), -1);
    g_autofree char *by = g_strdup_printf("uid:%u", getuid());
    const LzName *known = lz_name_find(answers, word);
    bool fits = known && (prompt->is_of_connection || known->value == LZ_ALLOW_ONCE);
    if (size > 0)
        lz_approver_answer(prompt->connection_fd, fits ? known->value : LZ_DENY, by);
    await_question(prompt);
    return G_SOURCE_CONTINUE;
}

static gboolean on_withdrawal(int fd, GIOCondition condition, void *data) {
    say(data, "(too late)\n");
    await_question(data);
    return G_SOURCE_CONTINUE;
}

/* What was typed ahead is no answer. Nor is the terminal's own reply to something that the workload has printed. */
static void ask(LzPrompt *prompt, const LzJson *question) {
    g_autofree char *text = lz_question_format(question);
    prompt->is_of_connection = lz_json_member(question, "target");
    say(prompt, prompt->is_of_connection ? RESET_TERMINAL "lazaret: " : "lazaret: ");
    say(prompt, text);
    tcdrain(prompt->terminal_fd);
    if (prompt->is_of_connection)
        g_usleep(REPLY_US);
    tcflush(prompt->terminal_fd, TCIFLUSH);
    say(prompt, prompt->is_of_connection ? "Allow it? [y] once, [s] for this sandbox, [N] no: " : "Allow it? [y/N] ");
}

static gboolean on_question(int fd, GIOCondition condition, void *data) {
    LzPrompt *prompt = data;
    g_autoptr(LzArena) arena = lz_arena_new();
    prompt->connection_fd = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    g_autofree char *json = lz_approver_receive(prompt->connection_fd);
    const LzJson *question = json ? lz_json_parse(arena, json, strlen(json), NULL) : NULL;
    if (!question || !take_terminal(prompt)) {
        await_question(prompt);
        return G_SOURCE_CONTINUE;
    }
    lz_stdio_pause(prompt->stdio, true);
    ask(prompt, question);
    prompt->connection_watch = g_unix_fd_add(prompt->connection_fd, G_IO_IN, on_withdrawal, prompt);
    prompt->terminal_watch = g_unix_fd_add(prompt->terminal_fd, G_IO_IN, on_answer, prompt);
    prompt->listener_watch = 0;
    return G_SOURCE_REMOVE;
}

LzPrompt *lz_prompt_new(const char *root, const char *id, LzStdio *stdio, GError **error) {
    g_autoptr(LzContainer) container = lz_container_new(root, id, error);
    lz_autofd int fd = -1;
    if (!container || !lz_container_open(container, error)
        || !lz_fd_listen(container->dir_fd, LZ_APPROVER_SOCKET, &fd, error))
        return NULL;
    LzPrompt *prompt = g_new(LzPrompt, 1);
    *prompt = (LzPrompt){.stdio = stdio, .listener_fd = g_steal_fd(&fd), .connection_fd = -1, .terminal_fd = -1};
    await_question(prompt);
    return prompt;
}

void lz_prompt_free(LzPrompt *prompt) {
    if (prompt->terminal_watch)
        say(prompt, "(too late)\n");
    await_question(prompt);
    g_source_remove(prompt->listener_watch);
    close(prompt->listener_fd);
    g_free(prompt);
}
