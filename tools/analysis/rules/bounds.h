/* What can be said of an expression over many threads without evaluating it for each. */
#ifndef SECTORLENS_BOUNDS_H
#define SECTORLENS_BOUNDS_H

#include "tools/analysis/rules/evaluate.h"

/* Both ends belong to it. An end at plus or minus BOUNDLESS may be further out. */
struct range {
    int64_t low, high;
};

#define BOUNDLESS (INT64_C(1) << 61)

static inline int64_t range_size(struct range range) {
    return range.high - range.low + 1;
}

/* The middle one of at least one. Sorts them. */
int64_t median_of(int64_t *values, size_t count);

/* Some whole blocks of a launch, at some iterations. */
struct region {
    struct range of[VARIABLE_COUNT];
    uint32_t block[3];
};

struct region whole_launch(const struct shape *shape, int64_t iterations);

/* `which` is a block's coordinate or the iteration. */
void region_narrow(struct region *region, enum variable which, struct range range);

/* Holds every value, and may be wider than they are. */
struct range range_of(expression value, const struct region *region);

/* The same value in the region, with the divisions worked out that can be: (512*i + k) / 512 is i
 * where k stays below 512. */
expression reduced(expression value, const struct region *region);

/* Taking `steps` along a variable always adds `drift`: `5 * (k / 3) + k % 3` adds 5 in 3 steps.
 * Where nothing repeats, `steps` is the whole region's. */
struct period {
    int64_t steps, drift;
};

struct period period_of(expression value, const struct region *region, enum variable along);

/* The shortest period that is whole periods of both, with the drift of the first. */
struct period period_shared(struct period first, struct period second, int64_t most_steps);

#endif
