/* Room for a body that is taken whole. One that finds none is not read until there is. */
#include "api/server.h"

/* It is there as it came, parsed, and decoded. */
enum { COPIES = 3 };

#define LONGEST_WAIT (30 * G_TIME_SPAN_SECOND)

static GQueue waiting;      /* Of LzHttpCall. */
static int64_t last_served; /* A burst waits for as long as it moves. */

static bool take_room(LzHttpCall *call) {
    if (!lz_holding_may_grow(&call->holding, (call->room_wanted - call->room) * COPIES, LZ_PASSING))
        return false;
    call->room = call->room_wanted;
    lz_http_count_held(call);
    return true;
}

void lz_http_count_held(LzHttpCall *call) {
    lz_holding_set(&call->holding, call->room * COPIES + call->queued);
}

bool lz_body_reserve(LzHttpCall *call, size_t size) {
    call->room_wanted = size;
    if (size <= call->room || take_room(call))
        return true;
    call->waits_since = g_get_monotonic_time();
    g_queue_push_tail(&waiting, call);
    lz_http_pause_body(&call->request);
    return false;
}

void lz_body_release(LzHttpCall *call) {
    if (call->waits_since)
        g_queue_remove(&waiting, call);
    call->waits_since = 0;
    call->room = 0;
    lz_http_count_held(call);
}

void lz_bodies_retry(void) {
    int64_t now = waiting.length ? g_get_monotonic_time() : 0;
    for (GList *each = waiting.head, *next = NULL; each; each = next) {
        LzHttpCall *call = each->data;
        next = each->next;
        if (take_room(call)) {
            g_queue_delete_link(&waiting, each);
            call->waits_since = 0;
            last_served = now;
            lz_http_resume_body(&call->request);
        } else if (now > MAX(call->waits_since, last_served) + LONGEST_WAIT) {
            lz_http_refuse(&call->request, LZ_FAULT_BUSY, "too many large requests and answers are on their way");
        }
    }
}
