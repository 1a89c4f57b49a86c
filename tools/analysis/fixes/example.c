/* One request as a fix would leave it, to be shown beside a traced one. */
#include <math.h>

#include "tools/analysis/fixes/method.h"

/* How unlike the mean request of `totals` it is. */
static double distance(const struct site_totals *request, const struct site_totals *totals) {
    return fabs((double)request->cost - ratio(totals->cost, totals->requests)) +
           fabs((double)request->lanes - ratio(totals->lanes, totals->requests)) / WARP_SIZE;
}

/* A launch's first warp may lie at an edge, or start on a line where others do not. So the first
 * few are tried, in the first and in the middle block, at the start and in the middle of the loop.
 */
struct sample_row typical_request(const struct pattern *pattern, const struct site_totals *totals) {
    enum { WARPS = 4, TRIES = WARPS * 2 * 2 };
    const uint32_t *grid = pattern->shape.grid;
    struct sample_row best = {0};
    double least = INFINITY;
    for (unsigned number = 0; number < TRIES && least > 0; number++) {
        const uint32_t in_middle = number / WARPS % 2;
        const struct moment moment = {
            .block = {grid[0] / 2 * in_middle, grid[1] / 2 * in_middle, grid[2] / 2 * in_middle},
            .warp = number % WARPS,
            .iteration = pattern->iterations / 2 * (number / WARPS / 2)};
        struct sample_row sample = {0};
        sample.active = pattern_request(pattern, &moment, sample.address);
        if (!sample.active)
            continue;
        const struct site_totals own =
            warp_footprint(&pattern->site, sample.address, sample.active);
        if (distance(&own, totals) < least) {
            least = distance(&own, totals);
            best = sample;
        }
    }
    return best;
}

/* A prediction of totals alone still says where the lanes go, if it leaves no gap between them. */
struct sample_row fix_request_at(const struct fix *fix, const struct access *access) {
    const struct prediction *prediction = fix_prediction_at(fix, access);
    const struct site_totals *totals = &prediction->totals;
    struct sample_row sample = {0};
    if (!totals->requests)
        return sample;
    if (prediction->example.active)
        return prediction->example;
    if (excess_of(totals) || totals->bytes != totals->lanes * prediction->width)
        return sample;
    const int64_t lanes = MIN(howmany(totals->lanes, totals->requests), (int64_t)WARP_SIZE);
    for (unsigned lane = 0; lane < lanes; lane++) {
        sample.active |= 1U << lane;
        sample.address[lane] = (uint64_t)lane * prediction->width;
    }
    return sample;
}
