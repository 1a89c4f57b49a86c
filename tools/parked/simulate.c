#include "tools/parked/simulate.h"

#include <string.h>

/* A request's cost depends on its start only through the start's place in a line. So blocks and
 * iterations are not walked, but counted by that place. */
struct places {
    int64_t count[LINE_BYTES];
};

/* Adds every multiple of `bytes`, from `first` on and `steps` in number, to every place. */
static void spread(struct places *places, int64_t bytes, uint64_t first, uint64_t steps) {
    struct places moves = {0};
    struct places before = *places;
    for (uint64_t i = 0; i < MIN(steps, LINE_BYTES); i++)
        moves.count[(first + i) * (uint64_t)bytes % LINE_BYTES] +=
            (int64_t)howmany(steps - i, LINE_BYTES);
    memset(places, 0, sizeof *places);
    for (unsigned place = 0; place < LINE_BYTES; place++)
        for (unsigned move = 0; before.count[place] && move < LINE_BYTES; move++)
            places->count[(place + move) % LINE_BYTES] += before.count[place] * moves.count[move];
}

struct geometry geometry_of(const struct shape *shape) {
    struct geometry geometry;
    for (int axis = 0; axis < 3; axis++) {
        geometry.block[axis] = shape->block[axis];
        geometry.extent[axis] = (uint64_t)shape->grid[axis] * shape->block[axis];
    }
    return geometry;
}

void warp_addresses(const struct rule *rule, const uint32_t block[3], uint32_t warp,
                    uint64_t origin, uint64_t address[WARP_SIZE]) {
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t thread[3];
        thread_of_lane(block, warp, lane, thread);
        address[lane] = origin + (uint64_t)rule_thread_offset(rule, thread);
    }
}

static uint32_t lanes_within(const uint32_t block[3], uint32_t warp, const uint32_t limit[3]) {
    uint32_t lanes = 0;
    EACH_LANE (lane, lanes_of_warp(block, warp)) {
        uint32_t thread[3];
        thread_of_lane(block, warp, lane, thread);
        lanes |= (uint32_t)(thread[0] < limit[0] && thread[1] < limit[1] && thread[2] < limit[2])
                 << lane;
    }
    return lanes;
}

/* The blocks that are last and partial along the axes in `edges`, and whole along the others. */
static void add_blocks(struct site_totals *totals, const struct site_row *site,
                       const struct rule *rule, const struct geometry *geometry,
                       struct places places, unsigned edges, uint32_t usable) {
    uint32_t limit[3];
    for (int axis = 0; axis < 3; axis++) {
        uint64_t whole = geometry->extent[axis] / geometry->block[axis];
        bool edge = edges >> axis & 1;
        limit[axis] = edge ? (uint32_t)(geometry->extent[axis] % geometry->block[axis])
                           : geometry->block[axis];
        if (!limit[axis])
            return;
        spread(&places, rule->bytes[BLOCK_X + axis], edge ? whole : 0, edge ? 1 : whole);
    }
    for (uint32_t warp = 0; lanes_of_warp(geometry->block, warp); warp++) {
        uint32_t active = lanes_within(geometry->block, warp, limit) & usable;
        for (unsigned place = 0; place < LINE_BYTES; place++) {
            uint64_t address[WARP_SIZE];
            if (!places.count[place])
                continue;
            warp_addresses(rule, geometry->block, warp, place, address);
            struct site_totals request = warp_footprint(site, address, active);
            totals_add(totals, &request, places.count[place]);
        }
    }
}

uint32_t lanes_in_use(const struct traced_site *site) {
    return site->site->instruction == INSTRUCTION_MATRIX && site->sample_count
               ? site->samples->active
               : ALL_LANES;
}

struct site_totals simulate(const struct traced_site *site, const struct rule *rule,
                            const struct geometry *geometry, int64_t trips) {
    struct site_totals totals = {0};
    struct places places = {0};
    places.count[rule->origin % LINE_BYTES] = 1;
    spread(&places, rule->bytes[STEP], 0, (uint64_t)trips);
    for (unsigned edges = 0; edges < 8; edges++)
        add_blocks(&totals, site->site, rule, geometry, places, edges, lanes_in_use(site));
    return totals;
}
