/* Says which samples are whose. Pure, so it is tested without a GPU.
 *
 * Samples count all that the GPU did, and spans say when each piece of work ran. Spans that touch
 * one sample form a group, and a group's counts are the sums over its samples:
 *
 *     samples  |     |     |     |     |     |     |
 *     spans      A-------     B-  C--------     D-
 *     groups   [-----A-----][------B+C------][--D--]
 *
 * The blocks that the hardware counted must be those that the spans account for. So neither work
 * that has no span nor an error of the clocks can pass for a launch's own traffic. Another process
 * can resume a kernel without starting a block, but the GPU must switch contexts for that. */
#ifndef SECTORLENS_TIMELINE_H
#define SECTORLENS_TIMELINE_H

#include "collector/fast/counts.h"

/* How far a span's times may be from those of its traffic, in nanoseconds. */
#define CLOCK_MARGIN INT64_C(1000)

struct span {
    int64_t start, end;
    int64_t fewest_blocks, most_blocks; /* that its kernels can have started; up to INT64_MAX */
    int64_t stamps; /* kernels in it: timing makes each of them store one sector */
    enum {
        SPAN_KERNELS,
        SPAN_TRANSFER, /* by kernels of the driver's, or by a copy engine, which passes L1 by */
        SPAN_INNER,    /* work inside a longer span, which answers for its blocks */
        SPAN_GAP,      /* a kernel of ours, which is done with memory as soon as it has begun */
    } kind;
    void *owner; /* the caller's */
};

enum verdict {
    GROUP_ALONE,     /* the counts are those of its one span of kernels */
    GROUP_JOINT,     /* they are those of several */
    GROUP_UNSAMPLED, /* samples are missing */
    GROUP_SPOILED,   /* by work that has no span */
};

struct group {
    const struct span *spans;
    size_t span_count;
    enum verdict verdict;
    int64_t start, end;          /* of its work, without the gaps */
    int64_t counts[COUNT_KINDS]; /* without the gaps' blocks and all stamps */
};

typedef void settle_group(const struct group *group);

/* Starts as zeros. */
struct timeline {
    struct sample *samples;
    struct span *spans;
    size_t sample_count, sample_capacity, span_count, span_capacity;
    size_t compact_at;    /* samples */
    int64_t shared_until; /* others are taken to use the GPU before this time */
    bool has_loose_work;  /* of our own, which runs on after its span */
    int64_t swept;        /* the samples before this time are gone */
};

/* Samples must come in order; spans need not. Both return false without memory. */
bool timeline_add_sample(struct timeline *timeline, const struct sample *sample);
bool timeline_add_span(struct timeline *timeline, const struct span *span);

/* Hands each group that ends by `horizon` to `settle`, in order, and forgets it. No sample and no
 * span that begins before the horizon may be still to come. If a span does, it is never alone. */
void timeline_sweep(struct timeline *timeline, int64_t horizon, settle_group *settle);

/* The same where work that has no span yet may have run all that time: every group is joint. */
void timeline_sweep_unsure(struct timeline *timeline, int64_t horizon, settle_group *settle);

/* Keeps memory bounded while the horizon stands still, as it does during a long kernel. Samples
 * from `known_until` on are left as they are, since their spans may be about to come. */
void timeline_compact(struct timeline *timeline, int64_t known_until);

#endif
