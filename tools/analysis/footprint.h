/* What one request costs. The device patch counts the same; docs/counting.md has the rules. */
#ifndef SECTORLENS_FOOTPRINT_H
#define SECTORLENS_FOOTPRINT_H

#include "schema/rows.h"

#define EACH_LANE(lane, mask)                                                                      \
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)                                              \
        if ((mask) >> lane & 1)

static inline unsigned first_lane(const struct sample_row *sample) {
    return (unsigned)__builtin_ctz(sample->active);
}

static inline uint64_t first_address(const struct sample_row *sample) {
    return sample->address[first_lane(sample)];
}

/* The totals of a single request. Of `site` only the space, op, instruction and width are read.
 * What a copy costs depends on both of its sides; the other is taken to be contiguous and aligned.
 */
struct site_totals warp_footprint(const struct site_row *site, const uint64_t address[WARP_SIZE],
                                  uint32_t active);

/* Where a lane's local address lies in the warp's interleaved frame. */
uint64_t local_placement(uint64_t address, unsigned lane);

void thread_of_lane(const uint32_t block[3], uint32_t warp, unsigned lane, uint32_t thread[3]);

/* The lanes of a warp that hold a thread. */
uint32_t lanes_of_warp(const uint32_t block[3], uint32_t warp);

int64_t warps_in(const struct shape *shape);

static inline int64_t excess_of(const struct site_totals *totals) {
    return totals->cost - totals->ideal;
}

struct site_totals totals_scaled(const struct site_totals *totals, double factor);

/* Lines beyond the fewest that could hold the ideal sectors. */
int64_t excess_lines_of(const struct site_totals *totals);

#endif
