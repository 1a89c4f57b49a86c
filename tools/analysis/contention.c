#include "tools/analysis/contention.h"

#include <math.h>
#include <stdlib.h>

#define WALKED_REQUESTS 256
#define CROWDED_REQUEST 1.5
#define CROWDED_BLOCK 4
#define CROWDED_LAUNCH 256

/* Walks the first block's first iterations. */
static double crowding_in_block(const struct pattern *pattern) {
    const int64_t warps = (int64_t)howmany(volume(pattern->shape.block), WARP_SIZE);
    const int64_t iterations = MIN(pattern->iterations, WALKED_REQUESTS / warps);
    uint64_t *seen = allocate((size_t)(warps * iterations) * WARP_SIZE, sizeof *seen);
    size_t count = 0;
    size_t distinct = 1;
    for (int64_t step = 0; step < warps * iterations; step++) {
        uint64_t address[WARP_SIZE];
        const struct moment moment = {.warp = (uint32_t)(step % warps), .iteration = step / warps};
        const uint32_t active = pattern_request(pattern, &moment, address);
        EACH_LANE (lane, active)
            seen[count++] = address[lane];
    }
    qsort(seen, count, sizeof *seen, by_number);
    for (size_t i = 1; i < count; i++)
        distinct += seen[i] != seen[i - 1];
    free(seen);
    const double repeats =
        uses_variable(pattern->address, ITERATION) ? 1 : ratio(pattern->iterations, iterations);
    return repeats * (double)count / (double)distinct;
}

struct crowding find_crowding(const struct access *access, const struct shape *shape) {
    const struct traced_site *sum = &access->sum;
    const struct pattern *pattern = &access->rule.pattern;
    const int64_t width = sum->site->width;
    const double elements = sum->highest >= sum->lowest
                                ? (double)(sum->highest - sum->lowest) / (double)width + 1
                                : INFINITY;
    struct crowding crowding = {.in_request =
                                    fmax(ratio(sum->totals.lanes * width, sum->totals.bytes), 1),
                                .in_thread = 1,
                                .in_launch = fmax((double)sum->totals.lanes / elements, 1)};
    crowding.in_block = fmax(crowding.in_launch / (double)volume(shape->grid), crowding.in_request);
    /* The rule may not know all that switches lanes off. */
    const double active = fmin(ratio(sum->totals.lanes, access->rule.simulated.totals.lanes), 1);
    if (pattern->address && !access->rule.row)
        crowding.in_block = fmax(active * crowding_in_block(pattern), crowding.in_request);
    if (pattern->address && !access->rule.row && !uses_variable(pattern->address, ITERATION))
        crowding.in_thread = (double)pattern->iterations;
    return crowding;
}

bool is_contended(const struct access *access, const struct crowding *crowding) {
    const bool from_data = !access->rule.pattern.address || access->rule.row;
    if (access->sum.site->op != OP_ATOMIC)
        return false;
    /* Shared memory serves one warp after another anyway. */
    if (crowding->in_request >= CROWDED_REQUEST || access->sum.site->space != SPACE_GLOBAL)
        return crowding->in_request >= CROWDED_REQUEST;
    return crowding->in_block >= CROWDED_BLOCK ||
           (from_data && crowding->in_launch >= CROWDED_LAUNCH);
}
