/* A launch's share of the device table. */
#ifndef SECTORLENS_SHARE_H
#define SECTORLENS_SHARE_H

#include "collector/lanes/table.h"
#include "collector/tracking/contexts.h"

struct table_share {
    struct code *code;     /* NULL if it is unknown; for a graph's total, that of any node */
    const char *arguments; /* laid out as `code` says; NULL if they are not known */
    uint64_t grid_id;
    uint32_t tag, shards_log2;
    bool traced, probing;
};

static inline struct table_share *share_of(const struct launch *launch) {
    return launch->state;
}

/* Whether the launch's own threads made these requests, so that its shape describes them. The
 * others are a child's, launched from the device, or belong to a graph's total. */
static inline bool is_own_grid(const struct launch *launch, const struct table_origin *origin) {
    return launch->row.kind != KIND_GRAPH && origin->grid_id == share_of(launch)->grid_id;
}

#endif
