/* The fixes that only change how a launch's work is cut into blocks. */
#include <math.h>
#include <string.h>

#include "tools/analysis/fixes/method.h"
#include "tools/analysis/time/accesses.h"
#include "tools/analysis/time/machine.h"
#include "tools/util.h"

#define GOOD_BLOCK 256     /* threads */
#define SMALLEST_BLOCK 64  /* that is still worth starting */
#define COALESCED_COST 1.5 /* times the ideal, at most */
#define MODELLED_GAIN 1.5  /* that makes a change worth naming where nothing was timed */

static bool same_access(const struct site_row *a, const struct site_row *b) {
    if (a->space != b->space || a->op != b->op || a->line != b->line)
        return false;
    return a == b || (a->file && b->file && strcmp(a->file, b->file) == 0);
}

/* The global access with the most lanes. */
static const struct traced_site *busiest_site(const struct traced_launch *launch) {
    const struct traced_site *busiest = NULL;
    for (size_t i = 0; i < launch->site_count; i++) {
        const struct traced_site *site = &launch->sites[i];
        if (site->site->space == SPACE_GLOBAL && site->totals.requests > 0 &&
            (!busiest || site->totals.lanes > busiest->totals.lanes))
            busiest = site;
    }
    return busiest;
}

/* The requests of a site and of its unrolled copies, which are on its line and walk its array. */
static double unrolled_requests(const struct traced_launch *launch,
                                const struct traced_site *site) {
    double requests = 0;
    for (size_t i = 0; i < launch->site_count; i++) {
        const struct traced_site *other = &launch->sites[i];
        bool overlaps = other->lowest <= site->highest && site->lowest <= other->highest;
        if (same_access(site->site, other->site) && overlaps)
            requests += (double)other->totals.requests;
    }
    return requests;
}

static struct shape flat_shape(double blocks, double threads) {
    return (struct shape){.grid = {(uint32_t)fmin(ceil(blocks), INT32_MAX), 1, 1},
                          .block = {(uint32_t)threads, 1, 1}};
}

static int64_t times_up(int64_t count, double factor) {
    return (int64_t)ceil((double)count * factor);
}

/* Splitting a thread's work changes which lanes sit side by side unless they are coalesced already,
 * and then another fix comes first. */
static bool is_coalesced(const struct accesses *accesses) {
    double sectors = 0, ideal = 0;
    for (int op = OP_LOAD; op <= OP_ATOMIC; op++) {
        sectors += accesses->global[op].sectors;
        ideal += accesses->global[op].ideal;
    }
    return sectors <= COALESCED_COST * ideal;
}

static void try_more_blocks(struct grid_fix *fix, const struct machine *machine,
                            const struct timed_launch *launch) {
    const struct traced_launch *traced = &launch->traced;
    const struct accesses accesses = accesses_of(traced);
    const double filling =
        machine->multiprocessors * resident_blocks(machine, launch, &traced->shape);
    const double blocks = fmin(filling, accesses.blocks * floor(fix->rounds));
    double threads = (double)volume(traced->shape.block), split = accesses.blocks;
    if (blocks >= 2 * accesses.blocks && is_coalesced(&accesses)) {
        fix->change = GRID_MORE_BLOCKS;
        fix->shape = flat_shape(blocks, threads);
        return;
    }
    while (split < machine->multiprocessors && fmod(threads, 2 * SMALLEST_BLOCK) == 0) {
        threads /= 2;
        split *= 2;
    }
    if (split > accesses.blocks && accesses.shared_requests == 0) {
        fix->change = GRID_MORE_BLOCKS;
        fix->shape = flat_shape(split, threads);
    }
}

/* The lanes of `merged` blocks come to sit side by side. Neighbouring blocks are taken to work on
 * neighbouring data, so an access that wasted nothing but its sectors' ends fills whole ones. */
static void pack_lanes(struct traced_site *site, double merged) {
    struct site_totals *totals = &site->totals;
    const int64_t requests =
        MAX(times_up(totals->requests, 1 / merged), howmany(totals->lanes, (int64_t)WARP_SIZE));
    if (requests >= totals->requests)
        return;
    if (site->site->space == SPACE_SHARED) {
        totals->cost = times_up(totals->cost, (double)requests / (double)totals->requests);
    } else if ((double)totals->cost <=
               COALESCED_COST * (double)(totals->ideal + totals->requests)) {
        totals->cost = MAX(requests, howmany(totals->bytes, (int64_t)SECTOR_BYTES));
        totals->lines = MAX(requests, howmany(totals->bytes, (int64_t)LINE_BYTES));
    }
    totals->ideal = MIN(totals->ideal, totals->cost);
    totals->requests = requests;
}

static void try_fewer_blocks(struct grid_fix *fix, const struct machine *machine,
                             const struct traced_launch *launch) {
    const double blocks = (double)volume(launch->shape.grid);
    const double merged = floor(GOOD_BLOCK / fix->threads);
    if (merged < 2 || blocks < 2 * machine->multiprocessors)
        return;
    fix->change = GRID_FEWER_BLOCKS;
    fix->shape = flat_shape(blocks / merged, GOOD_BLOCK);
}

/* Where more warps share out the threads' loop, each new one also does what a warp does only once,
 * such as storing its sum. */
struct traced_launch with_grid_fix(const struct traced_launch *launch, const struct grid_fix *fix) {
    const double warps = (double)warps_in(&launch->shape);
    const double merged =
        round((double)volume(launch->shape.grid) / (double)volume(fix->shape.grid));
    struct traced_launch after = {.shape = fix->shape,
                                  .sites = allocate(launch->site_count, sizeof *after.sites),
                                  .site_count = launch->site_count};
    memcpy(after.sites, launch->sites, launch->site_count * sizeof *after.sites);
    for (size_t i = 0; i < after.site_count; i++) {
        struct site_totals *totals = &after.sites[i].totals;
        if (fix->change == GRID_FEWER_BLOCKS)
            pack_lanes(&after.sites[i], merged);
        else if ((double)totals->requests <= warps &&
                 unrolled_requests(launch, &launch->sites[i]) <= warps)
            *totals = totals_scaled(totals, (double)warps_in(&fix->shape) / warps);
    }
    return after;
}

/* With no duration, the model's own stands in, and the gain has to be clearer. */
static bool would_pay(const struct timed_launch *launch, const struct grid_fix *fix) {
    const bool timed = launch->figures[DURATION_NS] > 0;
    const struct traced_launch after = with_grid_fix(&launch->traced, fix);
    struct timed_launch judged = *launch;
    if (!timed)
        judged.figures[DURATION_NS] = time_account(launch).modelled_ns;
    const double speedup = time_predict(&judged, &after).speedup;
    free(after.sites);
    return speedup > (timed ? PAYING_SPEEDUP : MODELLED_GAIN);
}

struct grid_fix time_grid_fix(const struct timed_launch *launch) {
    const struct traced_launch *traced = &launch->traced;
    const struct traced_site *busiest = busiest_site(traced);
    struct machine machine;
    if (!busiest || !machine_of(launch, &machine))
        return (struct grid_fix){.change = GRID_KEEP};
    struct grid_fix fix = {
        .site = busiest->site,
        .rounds = unrolled_requests(traced, busiest) / accesses_of(traced).warps,
    };
    const double working_warps = fmin(1, fix.rounds) * warps_per_block(&traced->shape);
    fix.threads = working_warps * ratio(busiest->totals.lanes, busiest->totals.requests);
    try_more_blocks(&fix, &machine, launch);
    if (fix.change == GRID_KEEP)
        try_fewer_blocks(&fix, &machine, traced);
    if (fix.change != GRID_KEEP && !would_pay(launch, &fix))
        fix.change = GRID_KEEP;
    return fix;
}
