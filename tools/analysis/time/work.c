#include "tools/analysis/time/work.h"

#include <math.h>

#define USABLE_L2 0.6          /* each of L2's two halves also keeps copies of the other's lines */
#define SECTORS_PER_SLICE 16   /* that lie side by side in one slice of L2 */
#define SHARED_INSTRUCTIONS 3  /* a shared access, its address and the use of its value */
#define LEAST_WARP_SETUP 12    /* instructions of a warp that only finds its element */
#define MOST_SETUP_SHARE 0.75  /* of a warp's instructions; some are always its real work */
#define SHUFFLE_INSTRUCTIONS 2 /* the shuffle, and the sum */
#define SELECT_INSTRUCTIONS 3  /* compare, select and use, for each element of an array */
#define MOST_SELECTED_WORDS 16 /* a longer array stays in registers only if its index is fixed */
#define UNTRACED_LOADS_AT_ONCE 2

static double counted_or(const struct timed_launch *launch, enum figure figure, double estimate) {
    return isnan(launch->figures[figure]) ? estimate : launch->figures[figure];
}

static double memory_instructions(const struct accesses *accesses) {
    double instructions = SHARED_INSTRUCTIONS * accesses->shared_requests;
    for (int op = OP_LOAD; op <= OP_ATOMIC; op++)
        instructions += accesses->cached[op].requests;
    return instructions;
}

static double packets_per_sector(const struct traffic *traffic) {
    return quotient(traffic->packets, traffic->sectors, 0);
}

static bool fits_l2(const struct machine *machine, double sectors) {
    return sectors * SECTOR_BYTES <= USABLE_L2 * machine->l2_bytes;
}

/* The distinct sectors of one op: no more than were asked for, nor than lie in its sites' ranges.
 * Without ranges, only the bytes that the lanes use are sure. */
static double distinct_sectors(const struct timed_launch *launch, const struct accesses *accesses,
                               enum op op) {
    double spanned = spanned_sectors(&launch->traced, op);
    return isinf(spanned) ? accesses->global[op].ideal
                          : fmin(spanned, accesses->global[op].sectors);
}

/* With a trace alone: L1 serves every repeated read and passes on every write, and DRAM is only
 * used if the data are too many for L2. */
static struct work estimated_work(const struct machine *machine,
                                  const struct timed_launch *launch) {
    const struct accesses accesses = accesses_of(&launch->traced);
    const struct traffic *loads = &accesses.cached[OP_LOAD], *stores = &accesses.cached[OP_STORE];
    const struct traffic *atomics = &accesses.cached[OP_ATOMIC];
    const double read = distinct_sectors(launch, &accesses, OP_LOAD);
    const double written = distinct_sectors(launch, &accesses, OP_STORE);
    const double updated = distinct_sectors(launch, &accesses, OP_ATOMIC);
    const double to_dram = !fits_l2(machine, read + written + updated);
    const double slices = fmin(ceil(updated / SECTORS_PER_SLICE), machine->multiprocessors);
    return (struct work){
        .accesses = accesses,
        .instructions = LEAST_WARP_SETUP * accesses.warps + 2 * memory_instructions(&accesses),
        .wavefronts = accesses.wavefronts,
        .load_rounds = load_rounds(&launch->traced),
        .reads = {.l2_sectors = read,
                  .l2_requests = read * packets_per_sector(loads),
                  .dram_sectors = to_dram * (read + updated)},
        .writes = {.l2_sectors = stores->sectors,
                   .l2_requests = stores->packets,
                   .dram_sectors = to_dram * (written + updated)},
        .atomic_sectors = atomics->sectors,
        .atomic_requests = atomics->packets,
        .queued_atomics = quotient(atomics->sectors, slices, 0),
    };
}

/* With counters alone, L1's traffic is what they say of global loads and stores. */
static void stand_in_for_trace(struct work *work, const struct timed_launch *launch) {
    struct traffic *loads = &work->accesses.cached[OP_LOAD];
    loads->sectors = counted_or(launch, LOAD_SECTORS, 0);
    loads->requests = counted_or(launch, LOAD_REQUESTS, loads->sectors / 4);
    double stores = counted_or(launch, STORE_SECTORS, 0);
    work->wavefronts = (loads->sectors + stores) / 4;
    work->load_rounds =
        fmax(fmin(loads->requests, work->accesses.warps), loads->requests / UNTRACED_LOADS_AT_ONCE);
    work->atomic_sectors = fmax(0, launch->figures[L2_SECTORS] - launch->figures[L2_READ_SECTORS] -
                                       launch->figures[L2_WRITE_SECTORS]);
}

struct work work_of(const struct machine *machine, const struct timed_launch *launch) {
    struct work work = estimated_work(machine, launch);
    if (!launch->traced.site_count)
        stand_in_for_trace(&work, launch);
    work.resident_blocks = resident_blocks(machine, launch, &launch->traced.shape);
    work.instructions = counted_or(launch, INSTRUCTIONS, work.instructions);
    work.wavefronts = counted_or(launch, L1_WAVEFRONTS, work.wavefronts);
    work.reads = (struct flow){
        .l2_sectors = counted_or(launch, L2_READ_SECTORS, work.reads.l2_sectors),
        .l2_requests = counted_or(launch, L2_READ_REQUESTS, work.reads.l2_requests),
        .dram_sectors = counted_or(launch, DRAM_READ_SECTORS, work.reads.dram_sectors),
    };
    work.writes = (struct flow){
        .l2_sectors = counted_or(launch, L2_WRITE_SECTORS, work.writes.l2_sectors),
        .l2_requests = counted_or(launch, L2_WRITE_REQUESTS, work.writes.l2_requests),
        .dram_sectors = counted_or(launch, DRAM_WRITE_SECTORS, work.writes.dram_sectors),
    };
    work.queued_atomics = counted_or(launch, L2_ATOMIC_CYCLES, work.queued_atomics);
    return work;
}

/* Where the lanes of a store or an atomic become fewer, their values are first summed, with one
 * shuffle for each halving. */
static double added_shuffles(const struct accesses *before, const struct accesses *after) {
    double shuffles = 0;
    for (int op = OP_STORE; op <= OP_ATOMIC; op++) {
        const struct traffic *old = &before->global[op], *new = &after->global[op];
        double fewer = quotient(quotient(old->lanes, old->requests, 0),
                                quotient(new->lanes, new->requests, 0), 1);
        if (fewer >= 2)
            shuffles += log2(fewer) * new->requests;
    }
    return shuffles;
}

/* The share of lanes that have work, judged by the loads. A warp that loads nothing has none. */
static double busy_lanes(const struct accesses *accesses) {
    const struct traffic *loads = &accesses->global[OP_LOAD];
    return loads->lanes / (WARP_SIZE * fmax(loads->requests, accesses->warps));
}

/* An array in registers that lanes index differently needs a select for each element. */
static double added_selects(const struct timed_launch *launch, const struct accesses *before,
                            const struct accesses *after) {
    double words = (double)launch->local_bytes / BANK_BYTES;
    if (words <= 0 || words > MOST_SELECTED_WORDS)
        return 0;
    return fmax(0, before->divergent_local - after->divergent_local) * words * SELECT_INSTRUCTIONS;
}

/* Instructions are of three sorts. Each warp's setup follows the number of warps, the accesses
 * follow the requests, and the arithmetic stays as it is, unless more lanes share in it. */
static double instructions_after(const struct machine *machine, const struct work *before,
                                 const struct accesses *new) {
    const struct accesses *old = &before->accesses;
    const double setup = fmin(MOST_SETUP_SHARE * before->instructions / old->warps,
                              machine->constants.warp_instructions);
    const double rest = before->instructions - setup * old->warps;
    const double arithmetic = fmax(0, rest - memory_instructions(old));
    const double shuffles = added_shuffles(old, new);
    const bool loops = new->global[OP_LOAD].requests > new->warps || shuffles > 0;
    const double added_setup = loops ? machine->constants.warp_instructions : setup;
    double instructions = setup * fmin(old->warps, new->warps);
    instructions += added_setup * fmax(0, new->warps - old->warps);
    instructions += arithmetic * quotient(busy_lanes(old), busy_lanes(new), 1);
    instructions += memory_instructions(new) * fmin(1, quotient(rest, memory_instructions(old), 1));
    return instructions + SHUFFLE_INSTRUCTIONS * shuffles;
}

/* The counter also sees shuffles, barriers and one wavefront as each warp starts, which the trace
 * does not; and it sees fewer than the trace where the lines of a request fall in different banks.
 */
static double wavefronts_after(const struct work *before, const struct accesses *new) {
    const struct accesses *old = &before->accesses;
    const double untraced = before->wavefronts - old->wavefronts;
    const double added = added_shuffles(old, new) + (new->warps - old->warps);
    if (untraced >= 0)
        return new->wavefronts + fmax(0, untraced + added);
    const double growth = fmax(1, new->wavefronts / old->wavefronts);
    return fmin(new->wavefronts, before->wavefronts * growth) + fmax(0, added);
}

static bool same_traffic(const struct traffic *a, const struct traffic *b) {
    return a->sectors == b->sectors && a->packets == b->packets;
}

/* L1 absorbed some of the old sectors, and they were the excess first of all. So what goes on to L2
 * is the old flow or the new sectors, whichever is less. Flow that the trace never saw stays. */
static struct flow flow_after(const struct flow *before, const struct traffic *old,
                              const struct traffic *new) {
    if (same_traffic(old, new))
        return *before;
    const double growth = fmax(1, quotient(new->sectors, old->sectors, 1));
    const double unseen = fmax(0, before->l2_sectors - old->sectors);
    const double sectors =
        old->sectors > 0 ? fmin(before->l2_sectors * growth, new->sectors) : new->sectors;
    const double unseen_requests = unseen * quotient(before->l2_requests, before->l2_sectors, 0);
    return (struct flow){
        .l2_sectors = sectors + unseen,
        .l2_requests = sectors * packets_per_sector(new) + unseen_requests,
        .dram_sectors = before->dram_sectors,
    };
}

/* Once its accesses are coalesced, a sector comes from DRAM, or goes there, only once. */
static void bound_dram(struct flow *flow, const struct timed_launch *launch,
                       const struct work *before, const struct work *after, enum op op) {
    const struct traffic *old = before->accesses.cached, *new = after->accesses.cached;
    if (same_traffic(&old[op], &new[op]) && same_traffic(&old[OP_ATOMIC], &new[OP_ATOMIC]))
        return;
    double local = new[op].sectors - after->accesses.global[op].sectors;
    double unseen = fmax(0, flow->l2_sectors - new[op].sectors);
    double distinct = fmin(flow->l2_sectors, spanned_sectors(&launch->traced, op) + local + unseen);
    double updated = fmin(after->atomic_sectors, spanned_sectors(&launch->traced, OP_ATOMIC));
    flow->dram_sectors = fmin(flow->dram_sectors, distinct + updated);
}

/* As many loads stay in flight together as before. But where more warps share the work, each one's
 * loop may be too short for its unrolled body, and the leftover loads go in ever smaller batches.
 */
static double rounds_after(const struct work *before, const struct accesses *new) {
    const struct accesses *old = &before->accesses;
    const double loads = new->global[OP_LOAD].requests, each = loads / new->warps;
    const double at_once = quotient(old->global[OP_LOAD].requests, before->load_rounds, 1);
    if (new->warps > old->warps)
        return fmax(loads / at_once, new->warps *fmin(each, log2(1 + each)));
    return fmax(loads / at_once, fmin(fmin(loads, new->warps), before->load_rounds));
}

struct work work_after(const struct machine *machine, const struct timed_launch *launch,
                       const struct work *before, const struct traced_launch *after) {
    const struct accesses accesses = accesses_of(after), *old = &before->accesses;
    const struct traffic *atomics = &accesses.cached[OP_ATOMIC];
    struct work work = {
        .accesses = accesses,
        .resident_blocks = resident_blocks(machine, launch, &after->shape),
        .instructions =
            instructions_after(machine, before, &accesses) + added_selects(launch, old, &accesses),
        .wavefronts = wavefronts_after(before, &accesses),
        .load_rounds = rounds_after(before, &accesses),
        .reads = flow_after(&before->reads, &old->cached[OP_LOAD], &accesses.cached[OP_LOAD]),
        .writes = flow_after(&before->writes, &old->cached[OP_STORE], &accesses.cached[OP_STORE]),
        .atomic_sectors = atomics->sectors,
        .atomic_requests = atomics->packets,
        .queued_atomics =
            before->queued_atomics * quotient(atomics->sectors, old->cached[OP_ATOMIC].sectors, 1),
    };
    bound_dram(&work.reads, launch, before, &work, OP_LOAD);
    bound_dram(&work.writes, launch, before, &work, OP_STORE);

    /* Data that come to fit in L2 may stay there from one launch to the next, or be pushed out by
     * other kernels. Half is never far from either. */
    if (!fits_l2(machine, before->reads.dram_sectors + before->writes.dram_sectors) &&
        fits_l2(machine, work.reads.dram_sectors + work.writes.dram_sectors)) {
        work.reads.dram_sectors /= 2;
        work.writes.dram_sectors /= 2;
    }
    return work;
}
