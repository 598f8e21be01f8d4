#include "base/log.h"
#include "execution/internal.h"
#include "policy/limits.h"

static void tell_watcher(GHook *hook, void *handle) {
    ((LzHandleWatcher *) hook->func)(handle, hook->data);
}

static void tell_watchers(LzHandle *handle) {
    g_hook_list_marshal(&handle->watchers, false, tell_watcher, handle);
}

void lz_handle_watch(LzHandle *handle, LzHandleWatcher *watcher, void *data) {
    GHook *hook = g_hook_alloc(&handle->watchers);
    hook->func = (void *) watcher;
    hook->data = data;
    g_hook_append(&handle->watchers, hook);
}

void lz_handle_unwatch(LzHandle *handle, LzHandleWatcher *watcher, void *data) {
    GHook *hook = g_hook_find_func_data(&handle->watchers, true, (void *) watcher, data);
    if (hook)
        g_hook_destroy_link(&handle->watchers, hook);
}

/* Each has an arena of its own, so that a sandbox that is asked often does not grow. */
static void set_status(LzHandle *handle, LzSandboxStatus status) {
    LzArena *before = handle->status_arena; /* status may point into it. */
    status.verdict = NULL;
    handle->status_arena = lz_arena_new();
    handle->status = lz_message_copy(handle->status_arena, LZ_STATUS, &status).status;
    handle->status.id = handle->id;
    g_clear_pointer(&before, lz_arena_free);
}

void lz_handle_note_claim(LzHandle *handle, const LzClaim *claim) {
    LzSandboxStatus status = handle->status;
    status.agent = claim->agent;
    lz_limits_tighten(&status.limits, &claim->limits, NULL); /* If that fails, so will the claim. */
    set_status(handle, status);
}

static bool take_first_status(LzHandle *handle, LzSandboxStatus status, GError **error) {
    if (status.version != LZ_PROTOCOL_VERSION)
        return lz_fail(error, 0, "its supervisor speaks version %u of the protocol, and this lazaret version %d",
                       status.version, LZ_PROTOCOL_VERSION);
    if (handle->status.agent && !status.agent) { /* Our claim is on its way. */
        status.agent = handle->status.agent;
        status.limits = handle->status.limits;
    }
    set_status(handle, status);
    if (handle->state == LZ_HANDLE_STARTING) {
        handle->state = LZ_HANDLE_READY;
        tell_watchers(handle);
    }
    return true;
}

static void take_failure(LzHandle *handle, const char *text) {
    if (handle->state == LZ_HANDLE_ENDED) /* Of its removal. Nobody is waiting to hear of that. */
        lz_log_warning("sandbox '%s': %s", handle->id, text);
    else if (!handle->failure)
        handle->failure = lz_arena_printf(handle->arena, "%s", text);
    handle->state = MAX(handle->state, LZ_HANDLE_ENDING);
}

static bool take_verdict(LzHandle *handle, const char *text, GError **error) {
    LzVerdict verdict;
    if (!lz_verdict_parse(handle->arena, text, &verdict, error))
        return lz_wrap(error, "its verdict");
    handle->verdict = verdict;
    handle->state = LZ_HANDLE_ENDED;
    lz_channels_lose(handle);
    tell_watchers(handle);
    return true;
}

static bool only_forwards(void *data, uint32_t number) {
    const LzChannel *channel = g_hash_table_lookup(((LzHandle *) data)->channels, GUINT_TO_POINTER(number));
    return channel && channel->only_forwards;
}

static bool on_frame(void *data, LzFrame *frame, GError **error) {
    LzHandle *handle = data;
    handle->has_spoken |= frame->type == LZ_HELLO || frame->type == LZ_STATUS;
    if (frame->channel) {
        if (frame->type == LZ_STATUS)
            set_status(handle, frame->message.status);
        lz_channels_deliver(handle, frame);
        return true;
    }
    switch (frame->type) {
    case LZ_HELLO:
        return true;
    case LZ_STATUS:
        return take_first_status(handle, frame->message.status, error);
    case LZ_FAILED:
        take_failure(handle, frame->message.failure.text);
        return true;
    case LZ_IDLE:
        if (handle->on_idle)
            handle->on_idle(handle, &frame->message.idle);
        return true;
    case LZ_ENDED:
        return take_verdict(handle, frame->message.text.text, error);
    default:
        return lz_fail(error, 0, "its supervisor has sent a frame of type %d about the whole sandbox", frame->type);
    }
}

static void on_close(void *data, const GError *error) {
    LzHandle *handle = data;
    if (error)
        take_failure(handle, error->message);
    else if (handle->state == LZ_HANDLE_STARTING)
        take_failure(handle, "its supervisor ended before the sandbox was ready");
    handle->state = LZ_HANDLE_GONE;
    lz_channels_lose(handle);
    tell_watchers(handle);

    lz_connection_free(handle->connection);
    g_hook_list_clear(&handle->watchers);
    g_hash_table_unref(handle->channels);
    lz_arena_free(handle->status_arena);
    lz_arena_free(handle->arena);
    g_free(handle);
}

static bool may_read(void *data, size_t size, bool is_due) {
    LzHandle *handle = data;
    return !handle->may_read || handle->may_read(handle, size, is_due);
}

void lz_handle_connect(LzHandle *handle, int fd) {
    LzConnectionHandlers handlers = {on_frame, on_close, true, only_forwards, may_read};
    handle->connection = lz_connection_new(fd, &handlers, handle);
}

LzHandle *lz_handle_new(int fd, const LzSandboxStatus *status) {
    LzHandle *handle = g_new0(LzHandle, 1);
    handle->arena = lz_arena_new();
    handle->id = lz_arena_printf(handle->arena, "%s", status->id);
    handle->state = status->version ? LZ_HANDLE_READY : LZ_HANDLE_STARTING;
    set_status(handle, *status);
    handle->channels = g_hash_table_new(NULL, NULL);
    g_hook_list_init(&handle->watchers, sizeof(GHook));
    lz_handle_connect(handle, fd);
    return handle;
}

void lz_handle_close(LzHandle *handle) {
    lz_connection_end(lz_handle_connection(handle));
}

bool lz_handle_is_lasting(const LzHandle *handle) {
    return handle->state == LZ_HANDLE_READY && handle->status.created_at;
}

void lz_handle_remove(LzHandle *handle, const LzRemove *left_out) {
    if (handle->state >= LZ_HANDLE_ENDING)
        return;
    handle->state = LZ_HANDLE_ENDING;
    lz_connection_send(lz_handle_connection(handle), LZ_REMOVE, 0, left_out ? left_out : &(LzRemove){0});
}

LzFault lz_handle_explain_end(const LzHandle *handle, LzArena *arena, const char **out_text) {
    if (handle->failure) {
        *out_text = lz_arena_printf(arena, "%s", handle->failure);
        return LZ_FAULT_OURS;
    }
    if (handle->verdict.id)
        *out_text = lz_handle_explain_verdict(arena, handle->id, &handle->verdict);
    else if (handle->state == LZ_HANDLE_GONE && handle->has_spoken)
        *out_text = lz_arena_printf(arena, "there is no sandbox '%s' any more: " LZ_SUPERVISOR_LOST, handle->id);
    else
        *out_text = lz_arena_printf(arena, "there is no sandbox '%s' any more: it is being removed", handle->id);
    return handle->status.created_at ? LZ_FAULT_ABSENT : LZ_FAULT_CLOSING;
}

const char *lz_handle_explain_verdict(LzArena *arena, const char *id, const LzVerdict *verdict) {
    const char *text = lz_arena_printf(arena, "there is no sandbox '%s' any more: it has ended with the reason '%s'",
                                       id, lz_name_of(lz_reason_names, verdict->reason));
    return verdict->hint ? lz_arena_printf(arena, "%s: %s", text, verdict->hint) : text;
}
