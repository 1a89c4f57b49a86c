/* A site made from geometry alone, explained as a traced one would be. */
#ifndef SECTORLENS_MODEL_H
#define SECTORLENS_MODEL_H

#include "tools/analysis/profile.h"
#include "tools/parked/explain.h"

/* Every thread accesses offset + the sum of stride * (blockIdx * blockDim + threadIdx). In shared
 * memory, every block accesses the same. */
struct model {
    struct site_row site;
    struct geometry geometry;
    int64_t stride[3], offset;
};

/* The result points into `model`. */
struct site *model_site(const struct model *model);

#endif
