#include "collector/fast/sweeper.h"

#include <stdlib.h>

#include "collector/fast/gaps.h"
#include "collector/fast/results.h"
#include "collector/journal.h"
#include "collector/program/calls.h"
#include "collector/threads.h"

#define TICK (50 * MILLISECOND)
#define DRAIN_PATIENCE (2 * SECOND) /* for the next launch to end */
#define DRAIN_POLL_US 2000
#define BLACKWELL 10

/* Launches wait in memory for all work that was issued before they ended. Past this many spans,
 * they are taken to overlap with it. */
#define MOST_WAITING_SPANS 200000

/* Far more than the driver's queues hold, so these calls' records have gone elsewhere. */
#define MOST_CALLS_WITHOUT_RECORDS 100000

static struct {
    _Atomic(struct sampler *) sampler;
    struct timeline timeline;
} devices[MAX_DEVICES];

static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER; /* for the timelines */
static pthread_cond_t stopped = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static atomic_bool running;

/* One round of collecting and settling. */
struct round {
    bool abandon;      /* work that has not ended never will */
    int64_t began;     /* all work that ended before has its record */
    int64_t watermark; /* all calls that returned before have all of theirs */
    int64_t horizon;   /* no span that is still to come begins before */
    bool overfull;
    size_t waiting_calls; /* for records */
};

void sweeper_add_sampler(int device, struct sampler *sampler) {
    devices[device].sampler = sampler;
}

/* Only work that gives a row has an owner. */
static void add_span(struct span span, const struct work *work, uint32_t device) {
    struct work *owner = work ? malloc(sizeof *owner) : NULL;
    if (owner)
        *owner = *work;
    span.owner = owner;
    if (device >= MAX_DEVICES || !timeline_add_span(&devices[device].timeline, &span))
        free(owner);
    else if (owner)
        owner->entry->unsettled++;
}

static struct span unknown_work(int64_t start, int64_t end) {
    return (struct span){.start = start, .end = end, .most_blocks = INT64_MAX};
}

/* From Blackwell on, a block can cancel others that have not started, to do their work itself. */
static void add_kernel(struct entry *entry, const struct record *record) {
    struct item *item = entry && record->kind == RECORD_KERNEL ? entry_claim(entry, record) : NULL;
    int64_t blocks = (int64_t)volume(record->shape.grid);
    bool may_cancel = item && entry->context->device->generation >= BLACKWELL;
    struct span span = {.kind = record->kind == RECORD_GAP ? SPAN_GAP : SPAN_KERNELS,
                        .start = record->start,
                        .end = record->end,
                        .fewest_blocks = may_cancel ? 1 : blocks,
                        .most_blocks = item && item->may_have_children ? INT64_MAX : blocks,
                        .stamps = 1};
    if (item)
        item->ended = true;
    add_span(span, item ? &(struct work){entry, item, *record} : NULL, record->device);
}

static void add_transfer(struct entry *entry, const struct record *record) {
    struct span span = {.kind = SPAN_TRANSFER, .start = record->start, .end = record->end};
    bool has_row = entry && entry->records_transfers;
    add_span(span, has_row ? &(struct work){entry, NULL, *record} : NULL, record->device);
}

static void add_to_total(struct entry *entry, const struct record *record) {
    entry->first_start = entry->first_start ? entry->first_start : record->start;
    entry->first_start = MIN(entry->first_start, record->start);
    entry->last_end = MAX(entry->last_end, record->end);
    entry->kernels += record->kind == RECORD_KERNEL;
}

static void add_record(const struct record *record, const struct round *round) {
    struct entry *entry = ledger_find(record->correlation);
    if (!record->start || record->end < record->start) {
        if (entry && entry_is_graph_total(entry))
            entry->items->claimed = true; /* so that a part does not pass for the whole */
        if (record->start)
            add_span(unknown_work(record->start, round->began), NULL, record->device);
    } else if (entry && entry_is_graph_total(entry) && record->kind != RECORD_GAP) {
        add_to_total(entry, record);
    } else if (record->kind == RECORD_COPY || record->kind == RECORD_MEMSET) {
        add_transfer(entry, record);
    } else {
        add_kernel(entry, record);
    }
}

static int by_start(const void *left, const void *right) {
    const struct record *a = left;
    const struct record *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static bool has_all_records(const struct entry *entry, const struct round *round) {
    return entry->returned_at && entry->returned_at < round->watermark;
}

/* A graph with one row is one span, from its first record to its last. */
static void add_graph_totals(struct round *round) {
    size_t count;
    struct entry *const *entries = ledger_entries(&count);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = entries[i];
        if (!entry_is_graph_total(entry) || entry->items->ended)
            continue;
        if (!has_all_records(entry, round)) {
            round->horizon = MIN(round->horizon, entry->entered_at);
        } else if (entry->first_start) {
            struct work work = {
                entry, entry->items, {.start = entry->first_start, .end = entry->last_end}};
            struct span span = unknown_work(entry->first_start, entry->last_end);
            span.stamps = entry->kernels;
            entry->items->ended = !entry->items->claimed;
            add_span(span, entry->items->ended ? &work : NULL,
                     (uint32_t)entry->context->device->ordinal);
            entry->first_start = 0;
        }
    }
}

static void sweep_device(uint32_t device, struct round *round) {
    struct timeline *timeline = &devices[device].timeline;
    struct sampler *sampler = devices[device].sampler;
    int64_t sampled_until = sampler ? sampler_take(sampler, timeline) : INT64_MAX;
    timeline_sweep(timeline, MIN(round->horizon, sampled_until), results_settle);
    if (timeline->span_count > MOST_WAITING_SPANS) {
        round->overfull = true;
        timeline_sweep_unsure(timeline, MIN(round->began, sampled_until), results_settle);
    }
    timeline_compact(timeline, round->began);
    if (sampler)
        sampler_saw_watermark(sampler, round->watermark);
}

static void give_up_on(struct entry *entry) {
    for (struct item *item = entry->items; item < entry->items + entry->item_count; item++) {
        if (!item->is_ours)
            continue;
        journal_warn("no_timestamps",
                     "CUPTI has no record of when %.200s ran. Another profiler in the program may "
                     "have taken the records",
                     item->launch.row.kernel->base_name);
        item->launch.row.reason = "no_timestamps";
        item_finish(item);
    }
}

/* While the watermark stands still, a call whose launches have all ended need not wait for it. */
static bool is_over(struct entry *entry, void *data) {
    struct round *round = data;
    bool ended = true;
    if (entry->unsettled || !entry->returned_at)
        return false;
    for (size_t i = 0; i < entry->item_count; i++)
        ended &= entry->items[i].ended;
    bool over = ended && (round->overfull || round->abandon);
    over |= has_all_records(entry, round) && !round->abandon;
    over |= ++round->waiting_calls > MOST_CALLS_WITHOUT_RECORDS;
    if (over)
        give_up_on(entry);
    round->waiting_calls -= over;
    return over;
}

/* A call that the driver still has may yet ask for a buffer, for work that has begun. */
static int64_t oldest_open_call(int64_t otherwise) {
    size_t count;
    ledger_lock();
    struct entry *const *entries = ledger_entries(&count);
    for (size_t i = 0; i < count; i++)
        if (!entries[i]->returned_at)
            otherwise = MIN(otherwise, entries[i]->entered_at);
    ledger_unlock();
    return otherwise;
}

/* Returns how many records came. Needs `sweeping`. */
static size_t sweep(bool abandon) {
    struct record_list records;
    struct round round = {.abandon = abandon, .began = activity_now()};
    round.horizon = oldest_open_call(round.began);
    round.watermark = activity_collect(&records, abandon);
    round.horizon = MIN(round.horizon, round.watermark);
    gaps_saw_watermark(round.watermark);
    if (records.count)
        qsort(records.items, records.count, sizeof *records.items, by_start);
    ledger_lock();
    for (size_t i = 0; i < records.count; i++)
        add_record(&records.items[i], &round);
    add_graph_totals(&round);
    for (uint32_t device = 0; device < MAX_DEVICES; device++)
        sweep_device(device, &round);
    ledger_remove(is_over, &round);
    ledger_unlock();
    free(records.items);
    return records.count;
}

static void *keep_sweeping(void *unused) {
    calls_disown_thread();
    driver.cuThreadExchangeStreamCaptureMode(
        &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    pthread_mutex_lock(&sweeping);
    while (running) {
        sweep(false);
        wait_until(&stopped, &sweeping, now_ns() + TICK);
    }
    pthread_mutex_unlock(&sweeping);
    return unused;
}

bool sweeper_start(struct error *error) {
    running = true;
    running = thread_start(&thread, keep_sweeping, NULL);
    return running || fail(error, "cannot start a thread");
}

void sweeper_stop(void) {
    running = false;
    pthread_cond_signal(&stopped);
    thread_join(thread, DRAIN_PATIENCE);
    for (size_t i = 0; i < MAX_DEVICES; i++)
        if (devices[i].sampler)
            sampler_close(devices[i].sampler);
}

/* Whether the context has calls left; with `settling`, only those whose records have come. */
static bool has_calls(const struct context *context, bool settling) {
    size_t count;
    bool found = false;
    ledger_lock();
    struct entry *const *entries = ledger_entries(&count);
    for (size_t i = 0; i < count && !found; i++)
        found = entries[i]->context == context && (!settling || entries[i]->unsettled);
    ledger_unlock();
    return found;
}

struct handing_back {
    struct context *context;
    uint32_t markers;
    bool after_skipped; /* a launch that is not measured had not ended either */
};

static bool hand_back(struct entry *entry, void *data) {
    struct handing_back *state = data;
    struct launch_list *pending = &state->context->pending;
    if (entry->context != state->context || !entry->returned_at || entry->unsettled)
        return false;
    for (struct item *item = entry->items; item < entry->items + entry->item_count; item++) {
        state->after_skipped |= !item->ended && item->launch.row.status == STATUS_SKIPPED;
        if (!item->is_ours)
            continue;
        item->launch.marker = ++state->markers;
        item->launch.start_marker = state->after_skipped;
        if (reserve(&pending->items, &pending->capacity, pending->count, sizeof item->launch))
            pending->items[pending->count++] = item->launch;
        else
            item_finish(item);
    }
    return true;
}

/* Sweeps while `has_calls`, for as long as records keep coming. */
static void sweep_until_done(const struct context *context, bool abandon) {
    int64_t deadline = now_ns() + DRAIN_PATIENCE;
    for (;;) {
        if (sweep(abandon) && !abandon)
            deadline = now_ns() + DRAIN_PATIENCE;
        if (!has_calls(context, abandon) || now_ns() > deadline)
            return;
        sleep_us(DRAIN_POLL_US);
    }
}

void sweeper_drain(struct context *context) {
    if (!has_calls(context, false) || !lock_within(&sweeping, DRAIN_PATIENCE))
        return;
    if (!context->fault)
        sweep_until_done(context, false);
    if (has_calls(context, false))
        sweep_until_done(context, true);
    ledger_lock();
    ledger_remove(hand_back, &(struct handing_back){.context = context});
    ledger_unlock();
    pthread_mutex_unlock(&sweeping);
}
