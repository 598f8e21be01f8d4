#include "base/file.h"
#include "base/text.h"
#include "api/admin.h"
#include "policy/tiers.h"

#include <unistd.h>

#define LONGEST_WAIT (30 * G_TIME_SPAN_SECOND)

static LzShare budget, taken;
static GQueue waiting;
static guint queue_size;
static GHashTable *boxes;
static bool is_closed;

static bool read_number(const char *path, int64_t *out, GError **error) {
    g_autofree char *text = lz_file_read(AT_FDCWD, path, NULL, error);
    return text
        && (lz_text_signed(g_strstrip(text), 0, INT64_MAX, out) || lz_fail(error, 0, "'%s' holds no number", path));
}

/* The rest is for the machine itself. */
bool lz_admission_open(const LzManagerOptions *settings, GError **error) {
    int64_t pids = 0, threads = 0;
    if (!read_number("/proc/sys/kernel/pid_max", &pids, error)
        || !read_number("/proc/sys/kernel/threads-max", &threads, error))
        return false;
    budget.memory = settings->memory ? settings->memory : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 5 * 4;
    budget.pids = settings->pids ? settings->pids : MIN(pids, threads) / 2;
    queue_size = (guint) settings->queue;
    boxes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return true;
}

bool lz_admission_has_room(int64_t memory, int64_t pids) {
    return taken.memory + memory <= budget.memory && taken.pids + pids <= budget.pids;
}

/* Files that the owner writes are outside its cgroup. */
static LzShare share_of(uint32_t tier, const LzLimits *limits, int64_t inputs) {
    LzLimits outer = lz_tier_widen(tier, limits);
    return (LzShare){outer.memory + MIN(inputs, limits->workspace), outer.pids};
}

/* With no limits, for nothing. */
static void book(LzBox *box, const LzLimits *limits) {
    LzShare share = limits ? share_of(box->card.tier, limits, box->card.inputs) : (LzShare){0};
    taken = (LzShare){taken.memory + share.memory - box->booked.memory, taken.pids + share.pids - box->booked.pids};
    box->booked = share;
}

static int64_t weigh_inputs(const LzTask *task, int64_t room) {
    int64_t size = 0;
    LZ_EACH (file, task->errand.files)
        size += (int64_t) file->size;
    return CLAMP(room, 0, size);
}

bool lz_admission_add_inputs(LzBox *box, const LzTask *task) {
    int64_t size = weigh_inputs(task, box->card.limits.workspace - box->card.inputs);
    if (size && !lz_admission_has_room(size, 0))
        return false;
    box->card.inputs += size;
    book(box, &box->card.limits);
    return true;
}

static void on_change(LzBox *box, bool is_gone) {
    if (!is_gone || (box->tests_node && box->failure))
        lz_node_note_setup(box->failure);
    if (!is_gone && lz_box_is_lasting(box)) /* That of one that we have adopted is known only now. */
        book(box, &box->card.limits);
    if (!is_gone)
        return;
    book(box, NULL);
    g_hash_table_remove(boxes, box->card.id);
    for (GList *each = box->mourners.head; each; each = each->next)
        ((LzTask *) each->data)->on_done(each->data);
    g_queue_clear(&box->mourners);
    lz_admission_tick();
    lz_pool_refill_soon();
}

void lz_admission_adopt(LzBox *box) {
    box->on_change = on_change;
    g_hash_table_insert(boxes, g_strdup(box->card.id), box);
}

void lz_admission_see_off(LzBox *box) {
    lz_admission_adopt(box);
    lz_box_remove(box);
}

static bool find_limits(LzTask *task, LzStock **out_stock, LzLimits *out, LzShare *out_share, GError **error) {
    if (!(*out_stock = lz_catalog_find(task->policy, error)))
        return false;
    *out = (*out_stock)->policy.limits;
    out->output = MIN(out->output, LZ_MAX_BODY);
    if (!lz_limits_tighten(out, &task->errand.limits, error)) {
        (*error)->code = -LZ_FAULT_FORBIDDEN;
        return lz_wrap(error, "policy '%s'", task->policy);
    }
    *out_share = share_of((*out_stock)->policy.tier, out, weigh_inputs(task, out->workspace));
    return (out_share->memory <= budget.memory && out_share->pids <= budget.pids)
        || lz_fail(error, -LZ_FAULT_REQUEST,
                   "limits: all sandboxes together may have only %" G_GINT64_FORMAT " MiB and %" G_GINT64_FORMAT
                   " processes here",
                   budget.memory >> 20, budget.pids);
}

static LzBox *find_box(const LzTask *task, LzStock *stock, const LzLimits *limits, GError **error) {
    const LzLimits *own = &stock->policy.limits;
    LzPolicy tightened = stock->policy;
    LzBox *box = lz_pool_take(stock, &task->errand, limits);
    tightened.limits = *limits;
    if (stock->policy.pool.size)
        lz_metric_add(box ? LZ_POOL_HITS : LZ_POOL_MISSES, LZ_LABELS({"policy", stock->policy.name}), 1);
    if (box)
        lz_node_note_setup(NULL);
    else if (!(box = lz_box_make(&tightened, false, error)))
        return lz_node_note_setup((*error)->message), NULL;
    box->card.limits = *limits;
    box->tests_node = limits->memory == own->memory && limits->pids == own->pids && limits->millicpus == own->millicpus
        && limits->workspace == own->workspace;
    return box;
}

static bool start(LzTask *task, LzStock *stock, const LzLimits *limits, GError **error) {
    task->errand.limits = *limits;
    LzBox *box = task->box = find_box(task, stock, limits, error);
    if (!box)
        return false;
    lz_admission_adopt(box);
    box->card.inputs = weigh_inputs(task, limits->workspace);
    book(box, limits);
    if (task->on_place && !task->on_place(task, error)) {
        lz_box_remove(box);
        return false;
    }
    lz_box_submit(box, task);
    return true;
}

/* False if it has to wait. It is taken out of the queue otherwise. */
static bool try_to_start(LzTask *task, bool has_turn) {
    g_autoptr(GError) error = NULL;
    LzStock *stock = NULL;
    LzLimits limits;
    LzShare share;
    bool is_sound = (!is_closed || lz_fail(&error, -LZ_FAULT_CLOSING, "the manager is stopping"))
        && lz_node_admits(task->errand.agent, &task->retry_after, &error)
        && find_limits(task, &stock, &limits, &share, &error);
    if (is_sound && !(has_turn && lz_admission_has_room(share.memory, share.pids)))
        return false;
    g_queue_remove(&waiting, task);
    if (!is_sound || !start(task, stock, &limits, &error))
        lz_task_refuse(task, lz_fault_of(error), error->message);
    return true;
}

void lz_admission_place(LzTask *task) {
    task->errand.asked_at = g_get_monotonic_time();
    if (try_to_start(task, !waiting.length))
        return;
    if (waiting.length < queue_size)
        g_queue_push_tail(&waiting, task);
    else
        lz_task_refuse(task, LZ_FAULT_BUSY, "the machine has no room for another sandbox, and its queue is full");
}

void lz_admission_tick(void) {
    for (LzTask *task = NULL; (task = g_queue_peek_head(&waiting));) {
        if (try_to_start(task, true))
            continue;
        if (g_get_monotonic_time() < task->errand.asked_at + LONGEST_WAIT)
            return;
        lz_task_refuse(g_queue_pop_head(&waiting), LZ_FAULT_BUSY,
                       "the machine has had no room for another sandbox for 30 s");
    }
}

unsigned lz_admission_count_cold(void) {
    GHashTableIter each;
    unsigned count = 0;
    g_hash_table_iter_init(&each, boxes);
    for (void *box = NULL; g_hash_table_iter_next(&each, NULL, &box);)
        count += !((LzBox *) box)->is_ready && ((LzBox *) box)->is_busy;
    return count;
}

unsigned lz_admission_count_waiting(void) {
    return waiting.length;
}

void lz_admission_cancel(LzTask *task) {
    if (g_queue_remove(&waiting, task))
        lz_task_refuse(task, LZ_FAULT_CONFLICT, "it was cancelled before it began");
    else
        lz_box_cancel(task);
}

void lz_admission_close(void) {
    is_closed = true;
    lz_admission_tick();
}

bool lz_admission_is_closed(void) {
    return is_closed;
}

GHashTable *lz_admission_boxes(void) {
    return boxes;
}
