#include "collector/fast/sweeper.h"

#include <stdlib.h>

#include "collector/fast/gaps.h"
#include "collector/fast/results.h"
#include "collector/journal.h"
#include "collector/program/calls.h"
#include "collector/threads.h"

#define TICK (25 * MILLISECOND)
#define DRAIN_PATIENCE (2 * SECOND)      /* for the next launch to end */
#define RECORD_DELAY (500 * MILLISECOND) /* at most, after its work has ended */
#define TIME_PER_DRIFT 50000 /* the clocks drift apart by at most one part in this many */
#define DRAIN_POLL_US 2000

/* Launches wait in memory for all work that was issued before they ended. Past this many spans,
 * they are taken to overlap with it. */
#define MOST_WAITING_SPANS 200000

/* Far more than the driver's queues hold, so these calls' records have gone elsewhere. */
#define MOST_CALLS_WITHOUT_RECORDS 100000

static _Atomic(struct sampler *) samplers[MAX_DEVICES];
static struct timeline timelines[MAX_DEVICES];
static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER; /* for the timelines */
static pthread_cond_t stopped = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static atomic_bool running;

/* One round of collecting and settling. */
struct round {
    bool abandon; /* launches without records are left for `hand_back` */
    int64_t began;
    int64_t watermark; /* all calls that returned before have all of theirs */
    int64_t horizon;   /* no span that is still to come begins before */
    bool overfull;
    size_t waiting_calls; /* for records */
};

void sweeper_add_sampler(int device, struct sampler *sampler) {
    samplers[device] = sampler;
}

static bool has_all_records(const struct entry *entry, const struct round *round) {
    return entry->returned_at && entry->returned_at < round->watermark;
}

static void sweep_device(uint32_t device, struct round *round) {
    struct timeline *timeline = &timelines[device];
    struct sampler *sampler = samplers[device];
    int64_t sampled_until = sampler ? sampler_take(sampler, timeline) : INT64_MAX;
    timeline_sweep(timeline, MIN(round->horizon, sampled_until), results_settle);
    if (timeline->span_count > MOST_WAITING_SPANS) {
        round->overfull = true;
        timeline_sweep_unsure(timeline, MIN(round->began, sampled_until), results_settle);
    }
    timeline_compact(timeline, round->began - RECORD_DELAY);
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
    bool is_complete = has_all_records(entry, round) && !round->abandon;
    bool over = is_complete || (ended && (round->overfull || round->abandon)) ||
                round->waiting_calls == MOST_CALLS_WITHOUT_RECORDS;
    if (over)
        give_up_on(entry);
    else
        round->waiting_calls++;
    return over;
}

/* Work may have begun before the watermark if the driver still has its call, or if it is a bracket
 * that waits for its end. Those are the host's times, and the GPU's may drift from them. */
static int64_t find_horizon(const struct round *round) {
    int64_t horizon = round->watermark;
    size_t count;
    struct entry *const *entries = ledger_entries(&count);
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = entries[i];
        if (!entry->returned_at ||
            (entry->bracket == BRACKET_OPEN && !has_all_records(entry, round)))
            horizon = MIN(horizon, entry->entered_at);
    }
    return horizon - MILLISECOND - activity_elapsed(horizon) / TIME_PER_DRIFT;
}

/* Returns how many of the ledger's records came. Needs `sweeping`. No call returns while the ledger
 * is locked. */
static size_t sweep(bool abandon) {
    struct record_list records;
    struct round round = {.abandon = abandon, .began = activity_now()};
    ledger_lock();
    round.watermark = activity_collect(&records);
    gaps_saw_watermark(round.watermark);
    size_t known = spans_add(timelines, &records, round.began);
    round.horizon = find_horizon(&round);
    for (uint32_t device = 0; device < MAX_DEVICES; device++)
        sweep_device(device, &round);
    ledger_remove(is_over, &round);
    ledger_unlock();
    free(records.items);
    return known;
}

static void *keep_sweeping(void *unused) {
    calls_disown_thread();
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
    activity_stop();
    for (size_t i = 0; i < MAX_DEVICES; i++)
        if (samplers[i])
            sampler_close(samplers[i]);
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
    if (has_calls(context, false) && activity_abandon())
        sweep_until_done(context, true);
    ledger_lock();
    ledger_remove(hand_back, &(struct handing_back){.context = context});
    ledger_unlock();
    pthread_mutex_unlock(&sweeping);
}
