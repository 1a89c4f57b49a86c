/* What a whole launch costs at a site, worked out from its address rule. */
#ifndef SECTORLENS_SIMULATE_H
#define SECTORLENS_SIMULATE_H

#include "tools/parked/rule.h"

struct geometry {
    uint32_t block[3];
    uint64_t extent[3]; /* threads in each dimension; a last block may be partly idle */
};

struct geometry geometry_of(const struct shape *shape);

/* Every thread runs the site `trips` times. It takes time by the block's size, not the grid's. */
struct site_totals simulate(const struct traced_site *site, const struct rule *rule,
                            const struct geometry *geometry, int64_t trips);

/* The addresses of one warp of the block whose thread (0, 0, 0) has `origin`. */
void warp_addresses(const struct rule *rule, const uint32_t block[3], uint32_t warp,
                    uint64_t origin, uint64_t address[WARP_SIZE]);

/* The lanes that give an address: ldmatrix and stmatrix may use only the first 8 or 16. */
uint32_t lanes_in_use(const struct traced_site *site);

#endif
