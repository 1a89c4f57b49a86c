/* A launch's share of the device table. */
#ifndef SECTORLENS_SHARE_H
#define SECTORLENS_SHARE_H

#include "collector/tracking/contexts.h"

struct table_share {
    struct code *code; /* NULL if it is unknown, and for a graph's total */
    uint64_t grid_id;
    uint32_t tag, shards_log2;
    bool traced;
};

static inline struct table_share *share_of(const struct launch *launch) {
    return launch->state;
}

#endif
