/* Under "egress.unlisted: ask" the dialler holds a connection, and we put it to a person. */
#include "base/fd.h"
#include "warden/private.h"

#include <string.h>
#include <sys/socket.h>

static struct pollfd *row_of(const LzWatch *watch, const LzHeld *held) {
    return lz_watch_row(watch, LZ_WATCH_QUESTIONS + (held - watch->held));
}

static void tell_dialler(const LzWatch *watch, const LzEndpoint *endpoint, LzAnswer answer) {
    lz_fd_send(lz_watch_row(watch, LZ_WATCH_ASKER)->fd, &(LzConsent){answer, *endpoint}, sizeof(LzConsent), -1);
}

/* With nobody to slow it down, a workload could flood the journal. */
static void settle(LzWatch *watch, LzHeld *held, LzAnswer otherwise) {
    *row_of(watch, held) = (struct pollfd){-1, POLLIN, 0};
    held->question.spares_journal = !lz_watch_has_spare_events(watch, LZ_CALL_DENIED);
    LzAnswer answer = lz_question_close(&held->question, otherwise);
    watch->events_left[LZ_CALL_DENIED] -= answer > LZ_DENY && !held->question.spares_journal;
    tell_dialler(watch, &held->endpoint, answer);
}

static void ask(LzWatch *watch, LzHeld *held, const LzEndpoint *endpoint) {
    g_autofree char *target = lz_endpoint_format(endpoint);
    *held = (LzHeld){{watch->data_fd, &watch->verdict, .kind = "connection"}, *endpoint};
    g_strlcpy(held->question.target, target, sizeof held->question.target);
    LzWriter *writer = lz_question_begin(&held->question, watch->policy->approval_timeout);
    lz_writer_string(writer, "target", target);
    lz_autofd int json_fd = lz_question_finish(writer);
    if (lz_question_send(&held->question, watch->container->dir_fd, json_fd))
        row_of(watch, held)->fd = held->question.connection_fd;
    else
        settle(watch, held, LZ_NO_APPROVER);
}

static void hear_dialler(LzWatch *watch) {
    LzEndpoint heard, endpoint;
    LzHeld *held = watch->held;
    if (recv(lz_watch_row(watch, LZ_WATCH_ASKER)->fd, &heard, sizeof heard, MSG_DONTWAIT) != sizeof heard
        || !lz_endpoint_check(&heard, &endpoint))
        return lz_fd_clear(&lz_watch_row(watch, LZ_WATCH_ASKER)->fd);
    while (held < watch->held + LZ_MAX_QUESTIONS && row_of(watch, held)->fd >= 0)
        held++;
    if (!watch->started || watch->ended || held == watch->held + LZ_MAX_QUESTIONS)
        tell_dialler(watch, &endpoint, LZ_WITHDRAWN);
    else
        ask(watch, held, &endpoint);
}

void lz_watch_attend_questions(LzWatch *watch) {
    for (LzHeld *held = watch->held; held < watch->held + LZ_MAX_QUESTIONS; held++)
        if (row_of(watch, held)->revents)
            settle(watch, held, LZ_NO_APPROVER);
        else if (row_of(watch, held)->fd >= 0 && g_get_monotonic_time() >= held->question.deadline)
            settle(watch, held, LZ_TOO_LATE);
    if (lz_watch_row(watch, LZ_WATCH_ASKER)->revents)
        hear_dialler(watch);
}

/* The dialler's own report would come too late for this verdict. */
void lz_watch_withdraw_questions(LzWatch *watch) {
    for (LzHeld *held = watch->held; held < watch->held + LZ_MAX_QUESTIONS; held++)
        if (row_of(watch, held)->fd >= 0) {
            lz_watch_count_refusal(watch, LZ_EGRESS_UNANSWERED, &held->endpoint);
            settle(watch, held, LZ_WITHDRAWN);
        }
}
