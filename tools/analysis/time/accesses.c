#include "tools/analysis/time/accesses.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/time/machine.h"
#include "tools/util.h"

#define SECTORS_PER_LINE ((double)LINE_BYTES / SECTOR_BYTES)
#define LINES_PER_LOOKUP 4
#define FIGHTING_WAVEFRONTS 8 /* a request; random bins in 32 banks stay well below this */
#define FULL_WARP 30          /* lanes */
#define DIVERGENT_COST 1.5    /* times the ideal */

/* A line's sectors travel together, but atomics on one word travel one by one. */
static double packets_of(const struct site_totals *totals) {
    double lines = (double)totals->lines, sectors = (double)totals->cost;
    return sectors > SECTORS_PER_LINE * lines ? sectors : lines;
}

static void add_traffic(struct traffic *traffic, const struct site_totals *totals) {
    traffic->requests += (double)totals->requests;
    traffic->lanes += (double)totals->lanes;
    traffic->sectors += (double)totals->cost;
    traffic->ideal += (double)totals->ideal;
    traffic->packets += packets_of(totals);
}

/* Lanes that leave a loop at different times also differ in their indices, but unrolling the loop
 * makes those constants. */
static void add_local_site(struct accesses *accesses, const struct traced_site *traced) {
    const struct site_totals *totals = &traced->totals;
    const double requests = (double)totals->requests;
    if (traced->site->op == OP_LOAD && ratio(totals->cost, totals->ideal) > DIVERGENT_COST &&
        ratio(totals->lanes, totals->requests) > FULL_WARP)
        accesses->divergent_local += requests;
    if (requests > accesses->warps)
        accesses->looping_local += requests;
}

static void add_site(struct accesses *accesses, const struct traced_site *traced) {
    const struct site_row *site = traced->site;
    const struct site_totals *totals = &traced->totals;
    const double requests = (double)totals->requests, cost = (double)totals->cost;
    if (site->space == SPACE_SHARED) {
        accesses->shared_requests += requests;
        accesses->shared_lanes += (double)totals->lanes;
        accesses->wavefronts += cost;
        if (site->op == OP_ATOMIC && cost > FIGHTING_WAVEFRONTS * requests)
            accesses->retries += requests;
        return;
    }
    add_traffic(&accesses->cached[site->op], totals);
    if (site->space == SPACE_GLOBAL)
        add_traffic(&accesses->global[site->op], totals);
    else
        add_local_site(accesses, traced);
    if (site->instruction == INSTRUCTION_BULK)
        return;
    accesses->wavefronts += packets_of(totals);
    accesses->tag_lookups += fmax(requests, (double)totals->lines / LINES_PER_LOOKUP);
}

struct accesses accesses_of(const struct traced_launch *launch) {
    struct accesses accesses = {.blocks = (double)volume(launch->shape.grid)};
    accesses.warps = accesses.blocks * warps_per_block(&launch->shape);
    for (size_t i = 0; i < launch->site_count; i++)
        add_site(&accesses, &launch->sites[i]);
    return accesses;
}

static struct traced_site *sorted_sites(const struct traced_launch *launch,
                                        int (*compare)(const void *, const void *)) {
    struct traced_site *sites = allocate(launch->site_count + 1, sizeof *sites);
    for (size_t i = 0; i < launch->site_count; i++)
        sites[i] = launch->sites[i];
    qsort(sites, launch->site_count, sizeof *sites, compare);
    return sites;
}

static int by_place_in_code(const void *left, const void *right) {
    const struct site_row *a = ((const struct traced_site *)left)->site;
    const struct site_row *b = ((const struct traced_site *)right)->site;
    int order = a->function && b->function ? strcmp(a->function, b->function) : 0;
    return order ? order : ORDER(a->pc, b->pc);
}

/* A warp sends off its loads until it needs one of them. So loads that follow each other in the
 * code, and run equally often, are taken to be in flight together, as an unrolled loop's are. A
 * global store between them ends the round, since it needs a value and may overwrite the next. */
double load_rounds(const struct traced_launch *launch) {
    struct traced_site *sites = sorted_sites(launch, by_place_in_code);
    double rounds = 0;
    int64_t round_requests = 0;
    for (size_t i = 0; i < launch->site_count; i++) {
        if (sites[i].site->space != SPACE_GLOBAL)
            continue;
        int64_t requests = sites[i].site->op == OP_LOAD ? sites[i].totals.requests : 0;
        if (requests != round_requests)
            rounds += (double)requests;
        round_requests = requests;
    }
    free(sites);
    return rounds;
}

static int by_lowest_address(const void *left, const void *right) {
    return ORDER(((const struct traced_site *)left)->lowest,
                 ((const struct traced_site *)right)->lowest);
}

double spanned_sectors(const struct traced_launch *launch, enum op op) {
    struct traced_site *sites = sorted_sites(launch, by_lowest_address);
    double sectors = 0;
    uint64_t covered = 0; /* the first sector past those that were counted */
    for (size_t i = 0; i < launch->site_count; i++) {
        if (sites[i].site->space != SPACE_GLOBAL || (op != ANY_OP && sites[i].site->op != op))
            continue;
        uint64_t first = MAX(covered, sites[i].lowest / SECTOR_BYTES);
        uint64_t end = sites[i].highest / SECTOR_BYTES + 1;
        if (!sites[i].has_range)
            sectors = INFINITY;
        else if (end > first)
            sectors += (double)(end - first);
        covered = MAX(covered, end);
    }
    free(sites);
    return sectors;
}
