#include "tools/analysis/time/work.h"

#include <math.h>

#include "tools/analysis/figures.h"

#define UNBALANCED 0.75
#define USABLE_L2 0.6          /* each of L2's two halves also keeps copies of the other's lines */
#define USABLE_L1 0.85         /* of the most shared memory that an SM can have */
#define ALL_KEPT 0.45          /* up to this share of L2, data stay there between launches */
#define PUSHED_OUT 0.3         /* of those, the share that other kernels are taken to push out */
#define SECTORS_PER_SLICE 16   /* that lie side by side in one slice of L2 */
#define SHARED_INSTRUCTIONS 3  /* a shared access, its address and the use of its value */
#define GUESSED_WARP_SETUP 20  /* instructions, where none were counted: of a warp, */
#define GUESSED_PER_REQUEST 4  /* of a global or local request, */
#define GUESSED_PER_SHARED 6   /* and of a shared one */
#define MOST_SETUP_SHARE 0.75  /* of a warp's instructions; some are always its real work */
#define SHUFFLE_INSTRUCTIONS 2 /* the shuffle, and the sum */
#define LOOP_INSTRUCTIONS 3    /* an address, a step and a branch, which unrolling takes away */
#define SELECT_INSTRUCTIONS 3  /* compare, select and use, for each element of an array */
#define MOST_SELECTED_WORDS 16 /* a longer array stays in registers only if its index is fixed */
#define CHAIN_REGISTERS 32     /* a compiler uses more than these to overlap independent work */
#define UNROLLED_LOADS_AT_ONCE 4
#define TILE_SETUPS 2 /* an index that needs a tile takes divisions, which a tile shares out */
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

static double guessed_instructions(const struct accesses *accesses) {
    double instructions =
        GUESSED_WARP_SETUP * accesses->warps + GUESSED_PER_SHARED * accesses->shared_requests;
    for (int op = OP_LOAD; op <= OP_ATOMIC; op++)
        instructions += GUESSED_PER_REQUEST * accesses->cached[op].requests;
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

/* The share of repeated reads whose line has left L1 by then. Each warp on an SM holds the lines of
 * one request: 64 warps of 32 lines need 256 kB. Losses start when those fill half of L1. */
static double share_evicted(const struct machine *machine, const struct timed_launch *launch,
                            const struct accesses *accesses) {
    const struct traffic *loads = &accesses->cached[OP_LOAD];
    const struct shape *shape = &launch->traced.shape;
    const double blocks =
        fmin(resident_blocks(machine, launch, shape), accesses->blocks / machine->multiprocessors);
    const double lines =
        blocks * warps_per_block(shape) * quotient(loads->packets, loads->requests, 0);
    return fmin(1,
                fmax(0, 2 * lines * LINE_BYTES / (USABLE_L1 * machine->shared_bytes_per_sm) - 1));
}

/* With a trace alone: L1 serves the repeated reads that it has room for and passes on every write,
 * and DRAM is only used if the data are too many for L2. */
static struct work estimated_work(const struct machine *machine,
                                  const struct timed_launch *launch) {
    const struct accesses accesses = accesses_of(&launch->traced);
    const struct traffic *loads = &accesses.cached[OP_LOAD], *stores = &accesses.cached[OP_STORE];
    const struct traffic *atomics = &accesses.cached[OP_ATOMIC];
    const double read = distinct_sectors(launch, &accesses, OP_LOAD);
    const double written = distinct_sectors(launch, &accesses, OP_STORE);
    const double updated = distinct_sectors(launch, &accesses, OP_ATOMIC);
    const double from_l2 =
        read + share_evicted(machine, launch, &accesses) * (loads->sectors - read);
    const double to_dram = !fits_l2(machine, read + written + updated);
    const double slices = fmin(ceil(updated / SECTORS_PER_SLICE), machine->multiprocessors);
    return (struct work){
        .accesses = accesses,
        .instructions = guessed_instructions(&accesses),
        .wavefronts = accesses.wavefronts,
        .load_rounds = load_rounds(&launch->traced),
        .reads = {.l2_sectors = from_l2,
                  .l2_requests = from_l2 * packets_per_sector(loads),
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
    double stores = counted_or(launch, STORE_SECTORS, counted_or(launch, L1_OTHER_SECTORS, 0));
    work->wavefronts = (loads->sectors + stores) / 4;
    work->load_rounds =
        fmax(fmin(loads->requests, work->accesses.warps), loads->requests / UNTRACED_LOADS_AT_ONCE);
    work->atomic_sectors = fmax(0, launch->figures[L2_SECTORS] - launch->figures[L2_READ_SECTORS] -
                                       launch->figures[L2_WRITE_SECTORS]);
}

/* The most sectors that DRAM would move for `op` if L2 kept everything. */
static double first_touches(const struct timed_launch *launch, const struct work *work,
                            const struct flow *flow, enum op op) {
    const struct accesses *accesses = &work->accesses;
    const double local = accesses->cached[op].sectors - accesses->global[op].sectors;
    const double unseen = fmax(0, flow->l2_sectors - accesses->cached[op].sectors);
    return fmin(flow->l2_sectors, spanned_sectors(&launch->traced, op) + local + unseen) +
           fmin(work->atomic_sectors, spanned_sectors(&launch->traced, OP_ATOMIC));
}

/* What DRAM moved beyond that. A sector that is written in part may first have to be read. */
static double evicted_sectors(const struct timed_launch *launch, const struct work *work) {
    const double read = first_touches(launch, work, &work->reads, OP_LOAD);
    const double written = first_touches(launch, work, &work->writes, OP_STORE);
    return fmax(0, work->reads.dram_sectors + work->writes.dram_sectors - read - 2 * written);
}

/* Where all blocks start at once and some have less to do, as in a triangle's rows, their SMs idle
 * until the last one ends. A small shortfall is just the launch's own start and end. */
static double balance_of(const struct machine *machine, const struct timed_launch *launch,
                         double blocks) {
    const double cycles = launch->figures[SM_CYCLES] - machine->constants.launch_cycles;
    const double balance = quotient(launch->figures[SM_ACTIVE_CYCLES], cycles * blocks, 1);
    return blocks <= machine->multiprocessors && balance < UNBALANCED ? balance : 1;
}

/* Where only sectors were counted, a request holds as many of them as in the estimate. */
static struct flow counted_flow(const struct timed_launch *launch, enum op op,
                                const struct flow *estimate) {
    const struct direction *direction = &directions[op];
    const double sectors = counted_or(launch, direction->l2_sectors, estimate->l2_sectors);
    const double requests = sectors * quotient(estimate->l2_requests, estimate->l2_sectors,
                                               1.0 * SECTOR_BYTES / LINE_BYTES);
    return (struct flow){
        .l2_sectors = sectors,
        .l2_requests = counted_or(launch, direction->l2_requests, requests),
        .dram_sectors = counted_or(launch, direction->dram_sectors, estimate->dram_sectors),
    };
}

struct work work_of(const struct machine *machine, const struct timed_launch *launch) {
    struct work work = estimated_work(machine, launch);
    if (!launch->traced.site_count)
        stand_in_for_trace(&work, launch);
    work.resident_blocks = resident_blocks(machine, launch, &launch->traced.shape);
    work.balance = balance_of(machine, launch, work.accesses.blocks);
    work.chains = fmax(1, (double)launch->registers / CHAIN_REGISTERS);
    work.instructions = counted_or(launch, INSTRUCTIONS, work.instructions);
    work.wavefronts = counted_or(launch, L1_WAVEFRONTS, work.wavefronts);
    work.reads = counted_flow(launch, OP_LOAD, &work.reads);
    work.writes = counted_flow(launch, OP_STORE, &work.writes);
    work.queued_atomics = counted_or(launch, L2_ATOMIC_CYCLES, work.queued_atomics);
    work.evicted_sectors = evicted_sectors(launch, &work);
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

/* Arithmetic is issued for a whole warp however few lanes need it, so it shrinks where they are
 * packed closer. It is taken to go with the global loads and the shared accesses, by their number.
 * Retried atomics have their own. */
static double packing(const struct accesses *old, const struct accesses *new) {
    const double loads = old->global[OP_LOAD].requests, shared = old->shared_requests;
    const double by_loads = quotient(busy_lanes(old), busy_lanes(new), 1);
    double by_shared = quotient(quotient(old->shared_lanes, shared, 0),
                                quotient(new->shared_lanes, new->shared_requests, 0), 1);
    if (new->retries < old->retries)
        by_shared = new->shared_requests / shared;
    return quotient(loads * by_loads + shared * fmin(1, by_shared), loads + shared, 1);
}

/* An array in registers that lanes index differently needs a select for each element. */
static double added_selects(const struct timed_launch *launch, const struct accesses *before,
                            const struct accesses *after) {
    double words = (double)launch->local_bytes / BANK_BYTES;
    if (words <= 0 || words > MOST_SELECTED_WORDS)
        return 0;
    return fmax(0, before->divergent_local - after->divergent_local) * words * SELECT_INSTRUCTIONS;
}

/* Whether the same data now go through shared memory. */
static bool adds_tile(const struct accesses *old, const struct accesses *new) {
    return new->shared_requests > old->shared_requests &&new->cached[OP_ATOMIC].requests ==
           old->cached[OP_ATOMIC].requests;
}

/* Instructions are of three sorts. Each warp's setup follows the number of warps, the accesses
 * follow the requests, and the arithmetic stays as it is, unless more lanes share in it. */
static double instructions_after(const struct machine *machine, const struct work *before,
                                 const struct accesses *new) {
    const struct accesses *old = &before->accesses;
    const double usual = machine->constants.warp_instructions;
    const double setup = fmin(MOST_SETUP_SHARE * before->instructions / old->warps,
                              adds_tile(old, new) ? TILE_SETUPS * usual : usual);
    const double rest = before->instructions - setup * old->warps;
    const double unrolled = LOOP_INSTRUCTIONS * (old->looping_local - new->looping_local);
    const double arithmetic = fmax(0, rest - memory_instructions(old) - unrolled);
    const double shuffles = added_shuffles(old, new);
    const bool loops = new->global[OP_LOAD].requests > new->warps || shuffles > 0;
    const double added_setup = loops ? usual : setup;
    double instructions = setup * fmin(old->warps, new->warps);
    instructions += added_setup * fmax(0, new->warps - old->warps);
    instructions += arithmetic * packing(old, new);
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
    flow->dram_sectors = fmin(flow->dram_sectors, first_touches(launch, after, flow, op));
}

/* The share of a launch's data that is gone from L2 when the next launch needs it. */
static double share_lost(const struct machine *machine, double sectors) {
    const double filled = sectors * SECTOR_BYTES / machine->l2_bytes;
    return fmin(1, fmax(0, (filled - ALL_KEPT) / (1 - ALL_KEPT)));
}

static double dram_sectors(const struct work *work) {
    return work->reads.dram_sectors + work->writes.dram_sectors;
}

/* Data that come to fit in L2 stay there from one launch to the next, unless other kernels push
 * them out. A sector that is both read and written takes its room once. */
static void keep_in_l2(const struct machine *machine, const struct timed_launch *launch,
                       const struct work *before, struct work *after) {
    const struct traced_launch *traced = &launch->traced;
    const double moved = spanned_sectors(traced, OP_LOAD) + spanned_sectors(traced, OP_STORE) +
                         2 * spanned_sectors(traced, OP_ATOMIC);
    const double room = isinf(moved) ? 1 : quotient(spanned_sectors(traced, ANY_OP), moved, 1);
    const double lost = quotient(share_lost(machine, room * dram_sectors(after)),
                                 share_lost(machine, room * dram_sectors(before)), 1);
    const double left = fmin(1, PUSHED_OUT + (1 - PUSHED_OUT) * lost);
    after->reads.dram_sectors *= left;
    after->writes.dram_sectors *= left;
}

/* As many loads stay in flight together as before, and several where the fix unrolls a loop or
 * fills a tile. But where more warps share the work, each one's loop may be too short for its
 * unrolled body, and the leftover loads go in ever smaller batches. */
static double rounds_after(const struct work *before, const struct accesses *new) {
    const struct accesses *old = &before->accesses;
    const double loads = new->global[OP_LOAD].requests;
    const double each = loads / new->warps;
    const double at_once = quotient(old->global[OP_LOAD].requests, before->load_rounds, 1);
    if (adds_tile(old, new) || new->looping_local < old->looping_local)
        return fmax(fmin(loads, new->warps), loads / fmax(at_once, UNROLLED_LOADS_AT_ONCE));
    if (new->warps > old->warps)
        return fmax(loads / at_once, fmin(each, log2(1 + each)) * new->warps);
    return fmax(loads / at_once, fmin(fmin(loads, new->warps), before->load_rounds));
}

struct work work_after(const struct machine *machine, const struct timed_launch *launch,
                       const struct work *before, const struct traced_launch *after) {
    const struct accesses accesses = accesses_of(after), *old = &before->accesses;
    const struct traffic *atomics = &accesses.cached[OP_ATOMIC];
    struct work work = {
        .accesses = accesses,
        .resident_blocks = resident_blocks(machine, launch, &after->shape),
        .chains = before->chains,
        .balance = accesses.blocks > old->blocks ? 1 : before->balance,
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
    work.evicted_sectors = fmin(before->evicted_sectors, evicted_sectors(launch, &work));
    keep_in_l2(machine, launch, before, &work);
    return work;
}
