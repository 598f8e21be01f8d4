/* An exec whose connection is upgraded to carry the protocol's frames, for our own command line.
 *
 * A supervisor is privileged, and reads no byte of a caller's. So each frame is parsed, checked and sent anew. */
#include "api/sandboxes.h"

#include <signal.h>

enum {
    CALLER_CHANNEL = 1,
    /* A window of output, even if each byte has a frame of its own. More means credit for what was never read. */
    MAX_BACKLOG = 16 << 20,
    MAX_UNSENT_FRAMES = 1 << 16,
};

typedef struct {
    LzMessageType type;
    LzMessage message;
} HeldFrame;

typedef struct {
    LzHttpRequest *request;
    LzChannel channel;
    enum { AWAITING_START, UPGRADING, UPGRADED } state;
    GArray *held; /* Of HeldFrame, while it is upgrading. */
    LzConnection *caller;
    int64_t uncredited;     /* Output that the caller has yet to give credit for. */
    unsigned unsent_frames; /* Since the supervisor last kept up. */
    bool has_terminal, has_input_ended;
} Upgrade;

/* Cancels the command, unless it has ended. The request is yet to be ended. */
static LzHttpRequest *close_upgrade(Upgrade *upgrade) {
    lz_channel_close(&upgrade->channel);
    upgrade->request->use.upgraded = NULL;
    g_clear_pointer(&upgrade->caller, lz_connection_free);
    g_clear_pointer(&upgrade->held, g_array_unref);
    return upgrade->request;
}

static bool is_terminal_side(int64_t length) {
    return length > 0 && length <= UINT16_MAX;
}

static bool is_allowed(const Upgrade *upgrade, const LzFrame *frame) {
    const LzMessage *message = &frame->message;
    switch (frame->type) {
    case LZ_INPUT:
        return !upgrade->has_input_ended && (int64_t) message->bytes.size <= upgrade->channel.credit;
    case LZ_CREDIT:
        return message->number.value >= 0 && message->number.value <= upgrade->uncredited
            && lz_connection_backlog(upgrade->caller) <= MAX_BACKLOG;
    case LZ_SIGNAL:
        return message->number.value > 0 && message->number.value <= SIGRTMAX;
    case LZ_RESIZE:
        return is_terminal_side(message->size.rows) && is_terminal_side(message->size.columns);
    case LZ_CLOSE:
        return message->number.value == LZ_STDOUT || message->number.value == LZ_STDERR;
    default:
        return frame->type == LZ_END_INPUT || frame->type == LZ_CANCEL;
    }
}

static bool on_caller_frame(void *data, LzFrame *frame, GError **error) {
    Upgrade *upgrade = data;
    const LzHandle *sandbox = upgrade->channel.handle;
    if (!sandbox) /* It has crossed the last frame. */
        return true;
    if (frame->channel != CALLER_CHANNEL || !is_allowed(upgrade, frame))
        return lz_fail(error, 0, "a frame of type %d is out of place", frame->type);
    upgrade->unsent_frames = lz_connection_backlog(sandbox->connection) > LZ_WINDOW ? upgrade->unsent_frames + 1 : 0;
    if (upgrade->unsent_frames > MAX_UNSENT_FRAMES || lz_connection_backlog(upgrade->caller) > 2 * (size_t) MAX_BACKLOG)
        return lz_fail(error, 0, "frames come faster than they are taken");

    if (frame->type == LZ_CREDIT)
        upgrade->uncredited -= frame->message.number.value;
    if (frame->type == LZ_END_INPUT && !upgrade->has_terminal)
        upgrade->has_input_ended = true;
    if (frame->type == LZ_INPUT)
        lz_channel_write(&upgrade->channel, frame->message.bytes.data, frame->message.bytes.size);
    else
        lz_channel_send(&upgrade->channel, frame->type, &frame->message);
    return true;
}

/* It is the caller that closes, once it has read the last frame. So it may take its time over the output. */
static void on_caller_close(void *data, const GError *error) {
    lz_http_end(close_upgrade(data));
}

static void send_to_caller(Upgrade *upgrade, LzMessageType type, const LzMessage *message) {
    if (upgrade->state == UPGRADED)
        return lz_connection_send(upgrade->caller, type, CALLER_CHANNEL, message);
    HeldFrame frame = {type, lz_message_copy(upgrade->request->arena, type, message)};
    g_array_append_val(upgrade->held, frame);
}

static void on_upgraded(LzHttpRequest *request, int fd) {
    static const LzConnectionHandlers handlers = {.on_frame = on_caller_frame, .on_close = on_caller_close};
    Upgrade *upgrade = request->data;
    upgrade->caller = lz_connection_new(fd, &handlers, upgrade);
    request->use.upgraded = upgrade->caller;
    upgrade->state = UPGRADED;
    upgrade->channel.only_forwards = true;
    for (guint i = 0; i < upgrade->held->len; i++) {
        const HeldFrame *frame = &g_array_index(upgrade->held, HeldFrame, i);
        send_to_caller(upgrade, frame->type, &frame->message);
    }
}

static void begin_upgrade(Upgrade *upgrade) {
    g_autoptr(GError) error = NULL;
    upgrade->state = UPGRADING;
    if (!lz_http_upgrade(upgrade->request, LZ_UPGRADE_PROTOCOL, on_upgraded, &error))
        lz_http_fail(close_upgrade(upgrade), error);
}

static void on_sandbox_frame(LzChannel *channel, const LzFrame *frame) {
    Upgrade *upgrade = channel->data;
    const LzMessage *message = &frame->message;
    if (upgrade->state == AWAITING_START && frame->type == LZ_FAILED)
        return lz_http_refuse(close_upgrade(upgrade), lz_fault_of_cause(message->failure.cause), message->failure.text);
    if (frame->type == LZ_STDOUT || frame->type == LZ_STDERR)
        upgrade->uncredited += (int64_t) message->bytes.size;
    if (frame->type != LZ_STARTED)
        send_to_caller(upgrade, frame->type, message);
    if (upgrade->state == AWAITING_START)
        begin_upgrade(upgrade);
}

static void on_lost(LzChannel *channel, const LzHandle *sandbox) {
    Upgrade *upgrade = channel->data;
    const char *why = NULL;
    LzFault fault = lz_handle_explain_end(sandbox, upgrade->request->arena, &why);
    if (upgrade->state == AWAITING_START)
        lz_http_refuse(close_upgrade(upgrade), fault, why);
    else
        send_to_caller(upgrade, LZ_FAILED, &(LzMessage){.failure = {LZ_CAUSE_ENDED, why}});
}

static void on_hangup(LzHttpRequest *request) {
    lz_http_abort(close_upgrade(request->data));
}

bool lz_exec_upgrade(LzHttpRequest *request, const LzStart *start, GError **error) {
    LzHandle *sandbox = request->use.sandbox;
    Upgrade *upgrade = lz_arena_array(request->arena, Upgrade, 1);
    upgrade->channel = (LzChannel){.on_frame = on_sandbox_frame, .on_lost = on_lost, .data = upgrade};
    if (!lz_channel_open(&upgrade->channel, sandbox, LZ_START, start, error))
        return false;
    upgrade->request = request;
    upgrade->held = g_array_new(false, false, sizeof(HeldFrame));
    upgrade->has_terminal = start->terminal.rows > 0;
    request->data = upgrade;
    request->on_hangup = on_hangup;
    if (sandbox->status.needs_approval) /* A person must see the input before the command starts. */
        begin_upgrade(upgrade);
    return true;
}
