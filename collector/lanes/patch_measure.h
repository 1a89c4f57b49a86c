/* What one request costs, worked out by its lanes together. tools/analysis/footprint.c does the
 * same on the host; docs/counting.md has the rules. */
#ifndef SECTORLENS_PATCH_MEASURE_H
#define SECTORLENS_PATCH_MEASURE_H

#include "collector/lanes/patch_request.h"

DEVICE void set_result(request &r, uint32_t cost, uint32_t ideal, uint32_t units, uint32_t lines) {
    r.kind |= cost << KIND_COST_SHIFT | ideal << KIND_IDEAL_SHIFT;
    r.notes |= (WARP_SIZE - __popc(r.active)) | (WARP_SIZE - units) << 8 |
               (lines - fewest_lines(kind_unpack(r.kind))) << 16;
}

DEVICE void measure_global(request &r) {
    uint32_t below = r.active & lanemask_lt();
    uint64_t previous = __shfl_sync(r.active, r.address, below ? highest_lane(below) : laneid());
    uint32_t addresses = 1 + count(r, previous < r.address), sectors, lines;
    /* Where addresses rise from lane to lane, as most do, equal ones are neighbours. */
    bool rising = addresses == __popc(r.active) || __all_sync(r.active, previous <= r.address);
    if (rising) {
        uint64_t change = previous ^ r.address;
        sectors = 1 + count(r, change >= SECTOR_BYTES);
        lines = 1 + count(r, change >= LINE_BYTES);
    } else {
        addresses = count_distinct(r, r.address);
        sectors = count_distinct(r, r.address / SECTOR_BYTES);
        lines = count_distinct(r, r.address / LINE_BYTES);
    }
    /* Atomics on one address take turns, and each turn pays for its sectors. */
    if (kind_unpack(r.kind).op == OP_ATOMIC && addresses < __popc(r.active)) {
        uint32_t turn = __popc(__match_any_sync(r.active, r.address) & lanemask_lt());
        sectors = count_distinct(r, r.address / SECTOR_BYTES * WARP_SIZE + turn);
    }
    bool may_be_lowest = !below || previous > r.address,
         may_be_highest = !rising || laneid() == highest_lane(r.active);
    r.notes = (may_be_lowest << LOWEST | may_be_highest << HIGHEST) << CANDIDATE_SHIFT;
    set_result(r, sectors, (addresses * width_of(r) + SECTOR_BYTES - 1) / SECTOR_BYTES, addresses,
               lines);
}

/* Local memory is interleaved: each 4-byte word of the threads' frames is one line, in lane order.
 */
DEVICE void measure_local(request &r) {
    uint32_t words = (width_of(r) + 3) / 4;
    uint32_t alike = __match_any_sync(r.active, (uint32_t)r.address / 4);
    uint32_t sectors = count(r, first_of(alike & lane_group(laneid(), SECTOR_BYTES / 4)));
    uint32_t lanes = __popc(r.active);
    set_result(r, words * sectors, words * ((lanes * 4 + SECTOR_BYTES - 1) / SECTOR_BYTES), lanes,
               words * count(r, first_of(alike)));
}

/* How many phases of `size` lanes have a lane in `mask`. */
DEVICE uint32_t phases_in(uint32_t mask, uint32_t size) {
    if (size == WARP_SIZE)
        return mask != 0;
    return size == WARP_SIZE / 2 ? __popc(__vcmpne2(mask, 0)) / 16 : __popc(__vcmpne4(mask, 0)) / 8;
}

/* `unit` is the lanes' width, and at least a bank's. */
template <uint32_t unit> DEVICE void measure_shared(request &r) {
    const table_kind kind = kind_unpack(r.kind);
    const uint32_t size = lanes_per_phase(unit);
    uint32_t same_unit = __match_any_sync(r.active, (uint32_t)r.address / unit);
    uint32_t same_bank = __match_any_sync(r.active, (uint32_t)r.address % LINE_BYTES / unit);
    uint32_t clashing =
        __ballot_sync(r.active, same_bank & ~same_unit & lane_group(laneid(), 2 * size));
    uint32_t ideal = phases_in(r.active, size);
    uint32_t cost = ideal;
    if (clashing || kind.op == OP_ATOMIC) {
        uint32_t phase = lane_group(laneid(), size);
        bool served = first_of(same_unit & phase) || kind.op == OP_ATOMIC;
        uint32_t turn = __popc(__ballot_sync(r.active, served) & same_bank & phase & lanemask_lt());
        for (uint32_t lanes, round = 1; (lanes = __ballot_sync(r.active, served && turn == round));
             round++)
            cost += phases_in(lanes, size);
    }
    if (unit > BANK_BYTES && kind.op == OP_LOAD && kind.instruction == INSTRUCTION_PLAIN) {
        phase_facts facts = {
            r.active,
            __ballot_sync(r.active, unlike_partner(laneid(), 1, r.active, same_unit, unit)),
            __ballot_sync(r.active, unlike_partner(laneid(), 2, r.active, same_unit, unit)),
            clashing, same_unit == r.active};
        uint32_t saved = wavefronts_saved(&facts, unit, __popc(r.active), ideal);
        cost -= saved;
        ideal -= saved;
    }
    set_result(r, cost, ideal,
               unit == BANK_BYTES && kind.width < unit ? count_distinct(r, (uint32_t)r.address)
                                                       : count(r, first_of(same_unit)),
               0);
}

/* The shared side of an asynchronous copy. Its bytes pass through L1's banks twice, so a lane waits
 * for each other lane of its phase that reads or writes the same bank, and the phase takes as long
 * as its most hindered lane. `reading` are the lanes that have a `source`. */
DEVICE void measure_copy(request &r, uint32_t source, uint32_t reading) {
    const uint32_t width = width_of(r), size = lanes_per_phase(width);
    const uint32_t bank_bits = (LINE_BYTES - 1) & -width;
    uint32_t rivals = __match_any_sync(r.active, (uint32_t)r.address & bank_bits);
    uint32_t readers = __match_any_sync(r.active, source & bank_bits) & reading;
    if (reading >> laneid() & 1)
        rivals |= readers;
    uint32_t turns = __popc(rivals & lane_group(laneid(), size));
    uint32_t cost = phases_in(r.active, size);
    for (uint32_t lanes, round = 1; (lanes = __ballot_sync(r.active, turns > round)); round++)
        cost += phases_in(lanes, size);
    set_result(r, cost, phases_in(r.active, size), __popc(r.active), 0);
}

/* A copy that bypasses L1 has no phases: each line that arrives is cut into the pieces of shared
 * memory that it goes to. Only the host can tell whether this is such a copy. */
DEVICE void measure_bypassing_load(request &r, uint32_t destination) {
    uint64_t piece = r.address / LINE_BYTES << 16 | (uint16_t)(destination / SECTOR_BYTES);
    r.kind |= (count_distinct(r, piece) - 1) << KIND_BYPASS_SHIFT;
}

/* Lanes of one route share a wavefront, unless they read the same bytes. */
DEVICE void measure_bypassing_store(request &r, uint64_t source) {
    const uint32_t destination = (uint32_t)r.address;
    bool paired = __popc(__match_any_sync(r.active, bypass_sectors(source, destination))) == 2;
    uint32_t route = __match_any_sync(r.active, bypass_route(source, destination, paired));
    uint32_t turn = __popc(route & __match_any_sync(r.active, (uint32_t)source) & lanemask_lt());
    r.kind |= (count(r, first_of(route & __match_any_sync(r.active, turn))) - 1)
              << KIND_BYPASS_SHIFT;
}

#endif
