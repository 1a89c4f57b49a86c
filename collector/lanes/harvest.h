/* Turns a copy of the device table into each launch's sites, samples and strays. */
#ifndef SECTORLENS_HARVEST_H
#define SECTORLENS_HARVEST_H

#include "collector/lanes/share.h"
#include "collector/lanes/table.h"

/* A shape's first launches are probed, and its first distinct traces keep their samples. */
#define SAMPLED_LAUNCHES 16

struct table_copy {
    struct table_header header;
    struct table_entry *entries;
    struct table_sample *samples;
    size_t entry_count, sample_count;
    bool samples_sorted; /* only once a launch needs them, which few do */
};

/* Fills in the context's pending launches. Reorders the copy. Needs the device's lock. */
void harvest(struct context *context, struct table_copy *table);

#endif
