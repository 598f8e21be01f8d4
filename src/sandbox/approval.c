#include "sandbox/approval.h"
#include "base/fd.h"
#include "base/log.h"
#include "events/store.h"

static const char *const refusals[] = {
    [LZ_DENY] = "the approver did not allow the command; do not send it again",
    [LZ_TOO_LATE] = "the command needs approval, and nobody gave that in time",
    [LZ_NO_APPROVER] = "the command needs approval, and there is no approver: 'lazaret serve' takes such questions",
    [LZ_TOO_MANY] = "the command needs approval, and too much is already waiting for that; try again later",
    [LZ_WITHDRAWN] = "the command was cancelled while it waited for approval",
};

const char *lz_approval_explain(LzAnswer answer) {
    return refusals[answer];
}

void lz_approval_write_words(LzWriter *writer, const char *key, LzStrings words) {
    lz_writer_array(writer, key);
    LZ_EACH (word, words)
        lz_writer_text(writer, NULL, *word, -1);
    lz_writer_array_end(writer);
}

LzWriter *lz_approval_begin_question(LzQuestion *question, int64_t patience, LzStrings command, LzStrings env) {
    g_autofree char *start = g_strjoinv(" ", (char **) command.items);
    question->kind = "run";
    g_strlcpy(question->target, start, sizeof question->target);
    LzWriter *writer = lz_question_begin(question, patience);
    lz_approval_write_words(writer, "command", command);
    lz_approval_write_words(writer, "env", env);
    return writer;
}

bool lz_approval_seek_for_caller(const LzTerms *terms, const LzVerdict *run, const LzConfig *config,
                                 const LzProcess *process, GError **error) {
    const char *image = lz_pairs_get(config->annotations, "io.kubernetes.cri.image-name");
    lz_autofd int data_fd = -1;
    if (!terms->policy.approval || terms->role == LZ_FOR_PAUSE)
        return true;
    if (!lz_store_open(terms->data, &data_fd, error))
        return false;
    LzQuestion question = {data_fd, run, .connection_fd = -1};
    LzWriter *writer =
        lz_approval_begin_question(&question, terms->policy.approval_timeout, process->args, process->env);
    lz_writer_text(writer, "image", image ? image : config->root.path, -1);
    lz_writer_array(writer, "mounts");
    LZ_EACH (mount, config->mounts)
        if (mount->flags & LZ_MOUNT_BIND) {
            g_autofree char *text = g_strconcat(mount->source, ":", mount->destination, NULL);
            lz_writer_text(writer, NULL, text, -1);
        }
    lz_writer_array_end(writer);
    lz_autofd int json_fd = lz_question_finish(writer);
    lz_question_send(&question, -1, json_fd);
    LzAnswer answer = lz_question_await(&question, -1);
    return lz_answer_allows(answer)
        || lz_fail(error, 0, "refused under policy '%s': %s", terms->policy.name, refusals[answer]);
}
