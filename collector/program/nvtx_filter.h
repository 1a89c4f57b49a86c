/* Nsight Compute's --nvtx-include language. Pure, so it is tested without a GPU. */
#ifndef SECTORLENS_NVTX_FILTER_H
#define SECTORLENS_NVTX_FILTER_H

#include "common/base.h"

struct nvtx_range {
    const char *domain; /* "" for the default one */
    char *name;
    uint64_t id;
};

struct nvtx_ranges {
    struct nvtx_range *items;
    size_t count, capacity;
};

/* `pushed` is a thread's push/pop stack, outermost first; `started` holds the process's open
 * start/end ranges. `filter` is one or more expressions, separated by ';'. */
bool nvtx_filter_matches(const char *filter, const struct nvtx_ranges *pushed,
                         const struct nvtx_ranges *started);

bool nvtx_filter_check(const char *filter, struct error *error);

#endif
