/* The fixes that only change how a launch's work is cut into blocks. */
#include <math.h>
#include <string.h>

#include "tools/analysis/fixes/method.h"
#include "tools/analysis/time/accesses.h"
#include "tools/analysis/time/machine.h"
#include "tools/util.h"

#define GOOD_BLOCK 256     /* threads */
#define LARGE_BLOCK 512    /* for threads that do next to nothing */
#define SMALLEST_BLOCK 64  /* that is still worth starting */
#define COALESCED_COST 1.5 /* times the ideal, at most */
#define CLEAR_GAIN 1.4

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

/* Blocks twice as long in one direction, and half as many of them; or the other way round. */
static void double_block(struct shape *shape, int axis) {
    shape->block[axis] *= 2;
    shape->grid[axis] = howmany(shape->grid[axis], 2);
}

static void halve_block(struct shape *shape, int axis) {
    shape->block[axis] /= 2;
    shape->grid[axis] *= 2;
}

/* The same threads in larger blocks: first a whole warp wide, then as high as they can be.
 */
static struct shape with_larger_blocks(struct shape shape, uint64_t threads) {
    while (2 * volume(shape.block) <= threads && volume(shape.grid) > 1) {
        const bool wide = shape.block[0] >= WARP_SIZE || shape.grid[0] == 1;
        if (wide && shape.grid[1] > 1 && shape.block[1] > 1)
            double_block(&shape, 1);
        else if (shape.grid[0] > 1)
            double_block(&shape, 0);
        else
            double_block(&shape, shape.grid[1] > 1 ? 1 : 2);
    }
    return shape;
}

/* The same threads in a block for each SM. The last dimension goes first, which keeps the warps. */
static struct shape with_smaller_blocks(struct shape shape, double multiprocessors) {
    for (int axis = 2; axis >= 0; axis--)
        while ((double)volume(shape.grid) < multiprocessors && shape.block[axis] % 2 == 0 &&
               volume(shape.block) % (2 * SMALLEST_BLOCK) == 0)
            halve_block(&shape, axis);
    return shape;
}

/* The lanes of `merged` warps come to sit side by side. Neighbouring blocks are taken to work on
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

/* Where more warps share out the threads' loop, each new one also does what a warp does only once,
 * such as storing its sum. */
struct traced_launch with_grid_fix(const struct traced_launch *launch, const struct grid_fix *fix) {
    const double warps = (double)warps_in(&launch->shape);
    const double new_warps = (double)warps_in(&fix->shape);
    struct traced_launch after = {.shape = fix->shape,
                                  .sites = allocate(launch->site_count, sizeof *after.sites),
                                  .site_count = launch->site_count};
    memcpy(after.sites, launch->sites, launch->site_count * sizeof *after.sites);
    for (size_t i = 0; i < after.site_count; i++) {
        struct site_totals *totals = &after.sites[i].totals;
        if (fix->change == GRID_FEWER_BLOCKS)
            pack_lanes(&after.sites[i], round(warps / new_warps));
        else if ((double)totals->requests <= warps &&
                 unrolled_requests(launch, &launch->sites[i]) <= warps)
            *totals = totals_scaled(totals, new_warps / warps);
    }
    return after;
}

/* Takes the change if it gains `enough`. With no duration, the model's own stands in, and the gain
 * has to be clear. */
static bool try_shape(struct grid_fix *fix, const struct timed_launch *launch, struct shape shape,
                      double enough) {
    const uint64_t blocks = volume(launch->traced.shape.grid);
    struct grid_fix tried = *fix;
    struct timed_launch judged = *launch;
    if (volume(shape.grid) == blocks)
        return false;
    tried.change = volume(shape.grid) > blocks ? GRID_MORE_BLOCKS : GRID_FEWER_BLOCKS;
    tried.shape = shape;
    if (!(launch->figures[DURATION_NS] > 0)) {
        judged.figures[DURATION_NS] = time_account(launch).modelled_ns;
        enough = CLEAR_GAIN;
    }
    const struct traced_launch after = with_grid_fix(&launch->traced, &tried);
    if (time_predict(&judged, &after).speedup > enough)
        *fix = tried;
    free(after.sites);
    return fix->change != GRID_KEEP;
}

/* A loop that takes new elements in each round is easily shared. One that goes over data that other
 * threads use too, as in a product of matrices, has to be rewritten. That is only worth it where
 * most of the GPU is empty. */
static bool rereads(const struct traced_site *site) {
    const double spanned = (double)(site->highest - site->lowest + site->site->width);
    return site->has_range && 2 * spanned < (double)site->totals.bytes;
}

/* Whether data switch lanes off here and there. No other block would give those lanes work. */
static bool has_idle_lanes_between(const struct traced_site *site) {
    size_t broken = 0;
    for (size_t i = 0; i < site->sample_count; i++) {
        const uint32_t active = site->samples[i].active;
        broken += ((active + (active & -active)) & active) != 0;
    }
    return 2 * broken > site->sample_count;
}

struct grid_fix time_grid_fix(const struct timed_launch *launch) {
    const struct traced_launch *traced = &launch->traced;
    const struct shape *shape = &traced->shape;
    const struct traced_site *busiest = busiest_site(traced);
    struct machine machine;
    if (!busiest || !machine_of(launch, &machine))
        return (struct grid_fix){.change = GRID_KEEP};
    const struct accesses accesses = accesses_of(traced);
    const double threads = (double)volume(shape->block);
    struct grid_fix fix = {.site = busiest->site,
                           .rounds = unrolled_requests(traced, busiest) / accesses.warps};
    fix.threads = fmin(1, fix.rounds) * warps_per_block(shape) *
                  ratio(busiest->totals.lanes, busiest->totals.requests);
    if (has_idle_lanes_between(busiest))
        fix.threads = threads;

    const double filling = machine.multiprocessors * resident_blocks(&machine, launch, shape);
    const double sharing = fmin(filling, accesses.blocks * floor(fix.rounds));
    const double least_growth = rereads(busiest) ? 4 : 2;
    if (!launch->has_recurrence && sharing >= least_growth * accesses.blocks &&
        try_shape(&fix, launch, flat_shape(sharing, threads),
                  rereads(busiest) ? CLEAR_GAIN : PAYING_SPEEDUP))
        return fix;
    if (accesses.blocks < 2 * machine.multiprocessors) {
        if (accesses.shared_requests == 0)
            try_shape(&fix, launch, with_smaller_blocks(*shape, machine.multiprocessors),
                      PAYING_SPEEDUP);
        return fix;
    }
    const double merged = floor(GOOD_BLOCK / fix.threads);
    if (2 * fix.threads <= threads && merged >= 2)
        try_shape(&fix, launch, flat_shape(accesses.blocks / merged, GOOD_BLOCK), PAYING_SPEEDUP);
    else if (!try_shape(&fix, launch, with_larger_blocks(*shape, GOOD_BLOCK), PAYING_SPEEDUP))
        try_shape(&fix, launch, with_larger_blocks(*shape, LARGE_BLOCK), CLEAR_GAIN);
    return fix;
}
