#include "collector/fast/spans.h"

#include <stdlib.h>

#include "collector/fast/gaps.h"

#define STREAM_SLOTS 1024

/* The newest work that is known to have ended on each stream. */
static struct progress {
    uint32_t stream;
    int64_t end;
} progress[STREAM_SLOTS];

static void add_span(struct timeline *timeline, struct span span, const struct work *work) {
    struct work *owner = work ? malloc(sizeof *owner) : NULL;
    if (owner)
        *owner = *work;
    span.owner = owner;
    if (!timeline_add_span(timeline, &span))
        free(owner);
    else if (owner)
        owner->entry->unsettled++;
}

static struct span unknown_work(int64_t start, int64_t end) {
    return (struct span){.start = start, .end = end, .most_blocks = INT64_MAX};
}

/* From Blackwell on, a block can cancel others that have not started, to do their work itself. */
static struct span span_of_kernel(const struct entry *entry, const struct record *record) {
    int64_t blocks = (int64_t)volume(record->shape.grid);
    bool may_cancel = entry && entry->context->device->generation >= BLACKWELL;
    return (struct span){.kind = record->kind == RECORD_GAP ? SPAN_GAP : SPAN_KERNELS,
                         .start = record->start,
                         .end = record->end,
                         .fewest_blocks = may_cancel ? 1 : blocks,
                         .most_blocks = blocks,
                         .stamps = 1};
}

static void add_kernel(struct timeline *timeline, struct entry *entry,
                       const struct record *record) {
    struct item *item = entry ? entry_claim(entry, record) : NULL;
    add_span(timeline, span_of_kernel(entry, record),
             item ? &(struct work){entry, item, *record} : NULL);
}

static void add_gap(struct timeline *timeline, struct entry *entry, const struct record *record) {
    if (entry && record->shape.block[0] == CLOSING_GAP_THREADS)
        entry->closed_at = record->start;
    else if (entry)
        entry->opened_at = record->end;
    add_span(timeline, span_of_kernel(entry, record), NULL);
}

static void add_transfer(struct timeline *timeline, struct entry *entry,
                         const struct record *record) {
    struct span span = {.kind = SPAN_TRANSFER, .start = record->start, .end = record->end};
    bool has_row = entry && entry->records_transfers;
    add_span(timeline, span, has_row ? &(struct work){entry, NULL, *record} : NULL);
}

static void add_inner(struct timeline *timeline, struct entry *entry, const struct record *record) {
    struct span span = {.kind = SPAN_INNER,
                        .start = record->start,
                        .end = record->end,
                        .stamps = record->kind == RECORD_KERNEL};
    if (entry)
        entry->kernel = *record;
    add_span(timeline, span, NULL);
}

/* Once its records are all there. A kernel's bracket begins with the kernel. */
static void add_bracket(struct timeline *timeline, struct entry *entry) {
    struct item *item = entry->items;
    bool is_graph = item->launch.row.kind == KIND_GRAPH;
    struct record record = is_graph ? (struct record){.start = entry->opened_at} : entry->kernel;
    if (!record.start || !entry->closed_at)
        return;
    struct span span = unknown_work(record.start, entry->closed_at);
    span.fewest_blocks = is_graph ? 0 : span_of_kernel(entry, &record).fewest_blocks;
    entry->bracket = BRACKET_ADDED;
    item->ended = true;
    add_span(timeline, span, &(struct work){entry, item, record});
}

static void add_ended(struct timeline *timeline, struct entry *entry, const struct record *record) {
    struct progress *stream = &progress[record->stream % STREAM_SLOTS];
    *stream = (struct progress){record->stream, record->end};
    if (record->kind == RECORD_GAP)
        add_gap(timeline, entry, record);
    else if (!record->correlation || (entry && entry->bracket != NO_BRACKET))
        add_inner(timeline, entry, record);
    else if (record->kind == RECORD_KERNEL)
        add_kernel(timeline, entry, record);
    else
        add_transfer(timeline, entry, record);
    if (entry && entry->bracket == BRACKET_OPEN)
        add_bracket(timeline, entry);
}

/* Its record does not say whether it had begun. It can have, as soon as it had been issued and all
 * before it in its stream had ended. */
static void add_abandoned(struct timeline *timeline, const struct entry *entry,
                          const struct record *record, int64_t now) {
    const struct progress *stream = &progress[record->stream % STREAM_SLOTS];
    int64_t start = MAX(timeline->swept, entry ? MAX(entry->entered_at, entry->opened_at) : 0);
    bool closes_bracket =
        record->kind == RECORD_GAP && record->shape.block[0] == CLOSING_GAP_THREADS;
    timeline->has_loose_work = true;
    if (stream->stream == record->stream)
        start = MAX(start, stream->end);
    if (record->kind != RECORD_GAP || closes_bracket)
        add_span(timeline, unknown_work(start, MAX(start, now)), NULL);
}

/* Abandoned work, which starts at 0, comes last. */
static int by_start(const void *left, const void *right) {
    uint64_t a = (uint64_t)((const struct record *)left)->start - 1;
    uint64_t b = (uint64_t)((const struct record *)right)->start - 1;
    return (a > b) - (a < b);
}

size_t spans_add(struct timeline timelines[MAX_DEVICES], struct record_list *records, int64_t now) {
    size_t known = 0;
    for (size_t i = 0; i < records->count; i++) {
        struct record *record = &records->items[i];
        if (record->end < record->start)
            record->start = 0;
    }
    if (records->count)
        qsort(records->items, records->count, sizeof *records->items, by_start);
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        struct entry *entry = record->correlation ? ledger_find(record->correlation) : NULL;
        known += entry != NULL;
        if (record->device >= MAX_DEVICES)
            continue;
        if (record->start)
            add_ended(&timelines[record->device], entry, record);
        else
            add_abandoned(&timelines[record->device], entry, record, now);
    }
    return known;
}
