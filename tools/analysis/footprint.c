#include "tools/analysis/footprint.h"

#include <math.h>

/* The lanes among `active` whose address equals this lane's in the bits of `mask`. */
static uint32_t alike(const uint64_t address[WARP_SIZE], uint32_t active, unsigned lane,
                      uint64_t mask) {
    uint32_t lanes = 0;
    for (unsigned other = 0; other < WARP_SIZE; other++)
        lanes |= (uint32_t) !((address[other] ^ address[lane]) & mask) << other;
    return lanes & active;
}

static bool is_first(uint32_t lanes, unsigned lane) {
    return !(lanes & ((1U << lane) - 1));
}

/* Of the aligned pieces of `size` bytes, a power of two. */
static int64_t distinct(const uint64_t address[WARP_SIZE], uint32_t active, uint64_t size) {
    uint64_t seen[WARP_SIZE];
    uint64_t highest = 0;
    int64_t count = 0;
    EACH_LANE (lane, active) {
        int64_t at = (address[lane] & -size) > highest ? 0 : count; /* lanes mostly rise */
        highest = MAX(highest, address[lane] & -size);
        while (at && seen[at - 1] != (address[lane] & -size))
            at--;
        if (!at)
            seen[count++] = address[lane] & -size;
    }
    return count;
}

static void measure_shared(struct site_totals *totals, const struct site_row *site,
                           const uint64_t address[WARP_SIZE], uint32_t active) {
    const uint64_t unit = MAX(site->width, BANK_BYTES);
    const uint32_t size = lanes_per_phase(site->width);
    struct phase_facts facts = {active};
    uint32_t served = 0;
    int64_t turns[WARP_SIZE] = {0}; /* for each phase */
    EACH_LANE (lane, active) {
        uint32_t same_unit = alike(address, active, lane, -unit);
        uint32_t same_bank = alike(address, active, lane, (LINE_BYTES - 1) & -unit);
        uint32_t phase = lane_group(lane, size);
        served |= (uint32_t)(is_first(same_unit & phase, lane) || site->op == OP_ATOMIC) << lane;
        turns[lane / size] =
            MAX(turns[lane / size], __builtin_popcount(served & same_bank & phase));
        facts.unlike_next |= (uint32_t)unlike_partner(lane, 1, active, same_unit, site->width)
                             << lane;
        facts.unlike_second |= (uint32_t)unlike_partner(lane, 2, active, same_unit, site->width)
                               << lane;
        facts.clashing |= (uint32_t)((same_bank & ~same_unit & lane_group(lane, 2 * size)) != 0)
                          << lane;
        facts.one_address = same_unit == active;
    }
    for (unsigned phase = 0; phase < WARP_SIZE / size; phase++) {
        totals->cost += turns[phase];
        totals->ideal += turns[phase] > 0;
    }
    if (site->width > BANK_BYTES && site->op == OP_LOAD && site->instruction == INSTRUCTION_PLAIN) {
        uint32_t saved =
            wavefronts_saved(&facts, site->width, (uint32_t)totals->lanes, (uint32_t)totals->ideal);
        totals->cost -= saved;
        totals->ideal -= saved;
    }
}

/* Lanes with one address take turns, and each turn pays for the sectors that it touches. So a
 * sector costs as much as its most wanted address has lanes. */
static int64_t atomic_sectors(const uint64_t address[WARP_SIZE], uint32_t active) {
    uint64_t turns[WARP_SIZE];
    EACH_LANE (lane, active) {
        uint32_t earlier = alike(address, active, lane, UINT64_MAX) & ((1U << lane) - 1);
        turns[lane] =
            address[lane] / SECTOR_BYTES * WARP_SIZE + (unsigned)__builtin_popcount(earlier);
    }
    return distinct(turns, active, 1);
}

/* The two sides of a copy that bypasses L1, each with the other side taken to be contiguous. */
static int64_t bypassing_sectors(const uint64_t source[WARP_SIZE], uint32_t active) {
    uint64_t pieces[WARP_SIZE];
    EACH_LANE (lane, active)
        pieces[lane] = source[lane] / LINE_BYTES * WARP_SIZE + lane * BYPASS_WIDTH / SECTOR_BYTES;
    return distinct(pieces, active, 1);
}

static int64_t bypassing_wavefronts(const uint64_t destination[WARP_SIZE], uint32_t active) {
    uint64_t sectors[WARP_SIZE];
    uint64_t routes[WARP_SIZE];
    EACH_LANE (lane, active)
        sectors[lane] = bypass_sectors((uint64_t)lane * BYPASS_WIDTH, (uint32_t)destination[lane]);
    EACH_LANE (lane, active) {
        bool paired = __builtin_popcount(alike(sectors, active, lane, UINT64_MAX)) == 2;
        routes[lane] =
            bypass_route((uint64_t)lane * BYPASS_WIDTH, (uint32_t)destination[lane], paired);
    }
    return distinct(routes, active, 1);
}

uint64_t local_placement(uint64_t address, unsigned lane) {
    return address / 4 * LINE_BYTES + (uint64_t)lane * 4 + address % 4;
}

static void measure_local(struct site_totals *totals, uint32_t width,
                          const uint64_t address[WARP_SIZE], uint32_t active) {
    uint64_t placed[WARP_SIZE];
    int64_t words = howmany(width, 4);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        placed[lane] = local_placement(address[lane], lane);
    totals->bytes = totals->lanes * width;
    totals->cost = words * distinct(placed, active, SECTOR_BYTES);
    totals->lines = words * distinct(placed, active, LINE_BYTES);
    totals->ideal = words * howmany(totals->lanes * 4, SECTOR_BYTES);
}

struct site_totals warp_footprint(const struct site_row *site, const uint64_t address[WARP_SIZE],
                                  uint32_t active) {
    struct site_totals totals = {active != 0, __builtin_popcount(active),
                                 distinct(address, active, 1) * site->width};
    if (active && site->space == SPACE_SHARED) {
        measure_shared(&totals, site, address, active);
    } else if (site->space == SPACE_LOCAL) {
        measure_local(&totals, site->width, address, active);
    } else {
        totals.cost = site->op == OP_ATOMIC ? atomic_sectors(address, active)
                                            : distinct(address, active, SECTOR_BYTES);
        totals.lines = distinct(address, active, LINE_BYTES);
        totals.ideal = howmany(totals.bytes, SECTOR_BYTES);
    }
    if (site->instruction == INSTRUCTION_BYPASS && site->space == SPACE_SHARED)
        totals.cost = bypassing_wavefronts(address, active);
    else if (site->instruction == INSTRUCTION_BYPASS)
        totals.cost = MAX(totals.cost, bypassing_sectors(address, active));
    return totals;
}

void thread_of_lane(const uint32_t block[3], uint32_t warp, unsigned lane, uint32_t thread[3]) {
    uint32_t number = warp * WARP_SIZE + lane;
    thread[0] = number % block[0];
    thread[1] = number / block[0] % block[1];
    thread[2] = number / block[0] / block[1];
}

uint32_t lanes_of_warp(const uint32_t block[3], uint32_t warp) {
    uint64_t before = (uint64_t)warp * WARP_SIZE;
    uint64_t left = volume(block) > before ? volume(block) - before : 0;
    return left >= WARP_SIZE ? ALL_LANES : (1U << left) - 1;
}

int64_t warps_in(const struct shape *shape) {
    return (int64_t)(volume(shape->grid) * howmany(volume(shape->block), WARP_SIZE));
}

static int64_t scaled(int64_t value, double factor) {
    return llround((double)value * factor);
}

struct site_totals totals_scaled(const struct site_totals *totals, double factor) {
    if (factor == 1)
        return *totals;
    return (struct site_totals){.requests = scaled(totals->requests, factor),
                                .lanes = scaled(totals->lanes, factor),
                                .bytes = scaled(totals->bytes, factor),
                                .cost = scaled(totals->cost, factor),
                                .ideal = scaled(totals->ideal, factor),
                                .lines = scaled(totals->lines, factor)};
}

int64_t excess_lines_of(const struct site_totals *totals) {
    return MAX(totals->lines -
                   MAX(totals->requests, howmany(totals->ideal, LINE_BYTES / SECTOR_BYTES)),
               0);
}
