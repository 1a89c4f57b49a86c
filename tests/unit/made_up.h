/* Builds recordings by hand, so that the analysis is tested with no database. */
#ifndef SECTORLENS_TESTS_MADE_UP_H
#define SECTORLENS_TESTS_MADE_UP_H

#include <math.h>

#include "tests/unit/unit.h"
#include "tools/analysis/profile.h"

#define REQUESTS INT64_C(1000) /* of a site, in one launch */

#define assert_near(value, expected) assert_true(fabs((value) / (expected)-1) <= 1e-6)

static inline struct recording *new_recording(void) {
    static const struct selection everything;
    struct recording *recording = allocate(1, sizeof *recording);
    recording->selection = &everything;
    return recording;
}

static inline struct kernel_shape *add_kernel(struct recording *recording, const char *name) {
    struct kernel_shape *kernel = allocate(1, sizeof *kernel);
    *kernel =
        (struct kernel_shape){.name = name,
                              .base_name = name,
                              .first_launch = (int64_t)recording->kernels.count + 1,
                              .shape = {.grid = {REQUESTS, 1, 1}, .block = {WARP_SIZE, 1, 1}}};
    *APPEND(recording->kernels) = kernel;
    return kernel;
}

/* `cost` is for a request whose ideal is 4, or in shared memory 1. */
static inline struct site_row *add_site(struct kernel_shape *kernel, struct site_row row,
                                        int64_t cost) {
    struct site_row *kept = allocate(1, sizeof *kept);
    int64_t ideal = row.space == SPACE_SHARED ? 1 : 4;
    *kept = row;
    kept->file = "kernels.cu";
    kept->width = 4;
    kept->id = kept->pc = (uint32_t)kernel->sites.count;
    *APPEND(kernel->sites) = (struct site_sums){.row = kept,
                                                .totals = {.requests = REQUESTS,
                                                           .lanes = REQUESTS * WARP_SIZE,
                                                           .bytes = REQUESTS * LINE_BYTES,
                                                           .cost = REQUESTS * cost,
                                                           .ideal = REQUESTS * ideal,
                                                           .lines = REQUESTS}};
    return kept;
}

static inline void add_launch(struct recording *recording, struct kernel_shape *kernel,
                              enum mode mode, int64_t duration) {
    struct launch_sums *sums = &kernel->modes[mode];
    int64_t sectors[OP_COUNT] = {0};
    EACH_ITEM (site, kernel->sites)
        if (site->row->space == SPACE_GLOBAL)
            sectors[site->row->op] += site->totals.cost / (site->totals.requests / REQUESTS);
    *APPEND(sums->points) = (struct launch_point){
        .duration = duration, .load_sectors = sectors[OP_LOAD], .store_sectors = sectors[OP_STORE]};
    sums->sums[LOAD_SECTORS] += sectors[OP_LOAD];
    sums->sums[STORE_SECTORS] += sectors[OP_STORE];
    sums->sums[DURATION_NS] += MAX(duration, 0);
    sums->known[LOAD_SECTORS] = sums->known[STORE_SECTORS] = ++sums->launches;
    sums->known[DURATION_NS] += duration != UNKNOWN;
    sums->by_status[STATUS_MEASURED]++;
    recording->has_mode[mode] = true;
    recording->measured = ++recording->launches;
}

/* Traces the kernel's sites `count` times, and times as many launches unless `duration` is UNKNOWN.
 */
static inline void launch(struct recording *recording, struct kernel_shape *kernel, int64_t count,
                          int64_t duration) {
    for (int64_t i = 0; i < count; i++) {
        add_launch(recording, kernel, MODE_LANES, UNKNOWN);
        if (duration != UNKNOWN)
            add_launch(recording, kernel, MODE_COUNTERS, duration);
    }
    EACH_ITEM (site, kernel->sites) {
        struct site_totals one = site->totals;
        totals_add(&site->totals, &one, count - 1);
    }
}

#endif
