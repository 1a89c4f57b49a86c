#include "collector/fast/timeline.h"

#include <stdlib.h>
#include <string.h>

#define SUSPICION SECOND
#define SAMPLES_WORTH_COMPACTING ((size_t)32768)

bool timeline_add_sample(struct timeline *timeline, const struct sample *sample) {
    if (!reserve(&timeline->samples, &timeline->sample_capacity, timeline->sample_count,
                 sizeof *sample))
        return false;
    timeline->samples[timeline->sample_count++] = *sample;
    return true;
}

bool timeline_add_span(struct timeline *timeline, const struct span *span) {
    if (!reserve(&timeline->spans, &timeline->span_capacity, timeline->span_count, sizeof *span))
        return false;
    timeline->spans[timeline->span_count++] = *span;
    return true;
}

static int64_t first_moment(const struct span *span) {
    return span->start - CLOCK_MARGIN;
}

static int64_t last_moment(const struct span *span) {
    return (span->kind == SPAN_GAP ? span->start : span->end) + CLOCK_MARGIN;
}

/* The first sample that ends after `time`; the number of samples if none does. */
static size_t sample_at(const struct timeline *timeline, int64_t time) {
    size_t low = 0;
    size_t high = timeline->sample_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (timeline->samples[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The end of the sample that `time` falls in, or just after `time` if there is none. */
static int64_t rounded_up(const struct timeline *timeline, int64_t time) {
    size_t at = sample_at(timeline, time);
    if (at < timeline->sample_count && timeline->samples[at].start <= time)
        return timeline->samples[at].end;
    return time + 1;
}

static void add_counts(int64_t sums[COUNT_KINDS], const int64_t counts[COUNT_KINDS]) {
    for (size_t i = 0; i < COUNT_KINDS; i++)
        sums[i] = sums[i] == UNKNOWN || counts[i] == UNKNOWN ? UNKNOWN : sums[i] + counts[i];
}

/* Returns false if the samples do not cover all of that time. */
static bool sum_samples(const struct timeline *timeline, int64_t from, int64_t to,
                        int64_t sums[COUNT_KINDS]) {
    if (from >= to)
        return false;
    for (size_t i = sample_at(timeline, from); from < to; i++) {
        if (i == timeline->sample_count || timeline->samples[i].start > from)
            return false;
        add_counts(sums, timeline->samples[i].counts);
        from = timeline->samples[i].end;
    }
    return true;
}

static void take_off(int64_t *count, int64_t own) {
    if (*count != UNKNOWN)
        *count = MAX(*count - own, 0);
}

/* What a group's spans add up to. */
struct expectation {
    int64_t fewest_blocks, most_blocks, stamps; /* of all but transfers */
    int64_t spans[SPAN_GAP + 1];                /* of each kind */
};

static struct expectation add_up_spans(struct group *group, int64_t swept) {
    struct expectation sum = {0};
    group->start = INT64_MAX;
    for (size_t i = 0; i < group->span_count; i++) {
        const struct span *span = &group->spans[i];
        if (first_moment(span) >= swept) /* else its first blocks are in samples that are gone */
            sum.fewest_blocks += span->fewest_blocks;
        sum.most_blocks += MIN(span->most_blocks, INT64_MAX - sum.most_blocks);
        sum.stamps += span->stamps;
        sum.spans[span->kind]++;
        if (span->kind != SPAN_GAP) {
            group->start = MIN(group->start, span->start);
            group->end = MAX(group->end, span->end);
        }
    }
    return sum;
}

/* A transfer that started no block was a copy engine's. Then L1's and L2's counts, which are only
 * of what the SMs asked for, are still the kernel's own, and DRAM's alone are mixed. */
static enum verdict judge(const struct timeline *timeline, struct group *group, int64_t to,
                          bool sure) {
    static const enum count stamped[] = {COUNT_L1, COUNT_L1_STORES, COUNT_L2, COUNT_L2_WRITES};
    const struct expectation expected = add_up_spans(group, timeline->swept);
    const int64_t from = first_moment(group->spans);
    const bool has_transfers = expected.spans[SPAN_TRANSFER] > 0;
    int64_t *counts = group->counts;
    if (!sum_samples(timeline, MAX(from, timeline->swept), to, counts) ||
        counts[COUNT_BLOCKS] == UNKNOWN)
        return GROUP_UNSAMPLED;
    const int64_t blocks = counts[COUNT_BLOCKS];
    if (counts[COUNT_SWITCHES] > 0 || from < timeline->shared_until ||
        (blocks > expected.most_blocks && !has_transfers && sure))
        return GROUP_SPOILED;
    if (blocks < expected.fewest_blocks)
        return GROUP_UNSAMPLED;
    take_off(&counts[COUNT_BLOCKS], expected.spans[SPAN_GAP]);
    for (size_t i = 0; i < COUNT_OF(stamped); i++)
        take_off(&counts[stamped[i]], expected.stamps);
    if (!sure || from < timeline->swept || expected.spans[SPAN_KERNELS] > 1 ||
        (has_transfers && blocks > expected.fewest_blocks))
        return GROUP_JOINT;
    if (has_transfers)
        counts[COUNT_DRAM_READS] = counts[COUNT_DRAM_WRITES] = UNKNOWN;
    return GROUP_ALONE;
}

static int by_start(const void *left, const void *right) {
    const struct span *a = left;
    const struct span *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Where switches are not counted, traffic in a sample that no span touches gives another process
 * away. It may have had its turn anywhere, so no launch near that time is trusted. */
static void look_for_others(struct timeline *timeline, int64_t limit) {
    int64_t covered = timeline->swept;
    size_t next = 0;
    for (size_t i = 0; i < timeline->sample_count && timeline->samples[i].end <= limit; i++) {
        const struct sample *sample = &timeline->samples[i];
        for (; next < timeline->span_count && first_moment(&timeline->spans[next]) < sample->end;
             next++)
            covered = MAX(covered, last_moment(&timeline->spans[next]) + 1);
        if (sample->counts[COUNT_SWITCHES] == UNKNOWN && sample->start >= covered &&
            (sample->counts[COUNT_L1_LOADS] > 0 || sample->counts[COUNT_L2_WRITES] > 0))
            timeline->shared_until = sample->end + SUSPICION;
    }
}

static void forget_before(struct timeline *timeline, size_t span, int64_t time) {
    size_t sample = sample_at(timeline, time);
    timeline->span_count -= span;
    timeline->sample_count -= sample;
    if (span)
        memmove(timeline->spans, timeline->spans + span,
                timeline->span_count * sizeof *timeline->spans);
    if (sample)
        memmove(timeline->samples, timeline->samples + sample,
                timeline->sample_count * sizeof *timeline->samples);
    timeline->swept = MAX(timeline->swept, time);
}

static void sweep(struct timeline *timeline, int64_t horizon, bool sure, settle_group *settle) {
    const struct span *spans = timeline->spans;
    int64_t limit = horizon - CLOCK_MARGIN; /* what a span at the horizon would reach back to */
    size_t first = 0;
    if (timeline->span_count)
        qsort(timeline->spans, timeline->span_count, sizeof *spans, by_start);
    if (sure && !timeline->has_loose_work)
        look_for_others(timeline, limit);
    while (first < timeline->span_count) {
        size_t next = first;
        int64_t to = INT64_MIN;
        do
            to = MAX(to, rounded_up(timeline, last_moment(&spans[next])));
        while (++next < timeline->span_count && first_moment(&spans[next]) < to);
        if (to > limit) {
            limit = MIN(limit, first_moment(&spans[first]));
            break;
        }
        struct group group = {.spans = &spans[first], .span_count = next - first};
        group.verdict = judge(timeline, &group, to, sure);
        settle(&group);
        timeline->swept = MAX(timeline->swept, to);
        first = next;
    }
    forget_before(timeline, first, limit);
}

void timeline_sweep(struct timeline *timeline, int64_t horizon, settle_group *settle) {
    sweep(timeline, horizon, true, settle);
}

void timeline_sweep_unsure(struct timeline *timeline, int64_t horizon, settle_group *settle) {
    sweep(timeline, horizon, false, settle);
}

static void mark_around(const struct timeline *timeline, int64_t time, bool *needed) {
    needed[sample_at(timeline, time - CLOCK_MARGIN)] = true;
    needed[sample_at(timeline, time + CLOCK_MARGIN)] = true;
}

/* Samples in which no work begins or ends are joined. They belong to one group or to none, so
 * nothing is lost. Work whose span is still to come shows by its launch, and by the next one's. */
void timeline_compact(struct timeline *timeline, int64_t known_until) {
    struct sample *samples = timeline->samples;
    if (timeline->sample_count < MAX(timeline->compact_at, SAMPLES_WORTH_COMPACTING))
        return;
    bool *needed = calloc(timeline->sample_count + 1, sizeof *needed);
    if (!needed)
        return;
    for (size_t i = 0; i < timeline->span_count; i++) {
        mark_around(timeline, timeline->spans[i].start, needed);
        mark_around(timeline, timeline->spans[i].end, needed);
    }
    for (size_t i = 0; i + 1 < timeline->sample_count; i++)
        if (samples[i].counts[COUNT_LAUNCHES] > 0)
            needed[i - (i > 0)] = needed[i] = needed[i + 1] = true;
    size_t last = 0;
    for (size_t i = 1; i < timeline->sample_count; i++) {
        if (needed[i] || needed[i - 1] || samples[i].end >= known_until ||
            samples[i].start != samples[last].end) {
            samples[++last] = samples[i];
        } else {
            samples[last].end = samples[i].end;
            add_counts(samples[last].counts, samples[i].counts);
        }
    }
    free(needed);
    timeline->sample_count = last + 1;
    timeline->compact_at = 2 * timeline->sample_count;
}
