/* A request's cost depends on its start only through the start's place in a line. And along each of
 * the grid's axes, and along the loop, addresses repeat but for a drift. So one period is walked,
 * and all the others are counted by the place that their drift leads to. A bounds check does not
 * repeat: the region is halved until the check is decided in each part, or is down to one block. */
#include "tools/analysis/rules/simulate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EFFORT_PER_ESTIMATED 12
#define MAX_ESTIMATED 20000
#define AXES 4 /* BLOCK_X, BLOCK_Y, BLOCK_Z and ITERATION */

void pattern_require(struct pattern *pattern, expression value, int64_t low, int64_t high) {
    if (pattern->condition_count < MAX_CONDITIONS)
        pattern->conditions[pattern->condition_count++] =
            (struct condition){.value = value, .range = {low, high}};
}

void pattern_substitute(struct pattern *pattern, const expression replacements[VARIABLE_COUNT]) {
    pattern->address = substitute(pattern->address, replacements);
    for (size_t i = 0; i < pattern->condition_count; i++)
        pattern->conditions[i].value = substitute(pattern->conditions[i].value, replacements);
}

uint32_t pattern_request(const struct pattern *pattern, const struct moment *moment,
                         uint64_t address[WARP_SIZE]) {
    uint32_t active = lanes_of_warp(pattern->shape.block, moment->warp);
    struct lanes lanes;
    int64_t values[WARP_SIZE];
    lanes_at(&lanes, &pattern->shape, moment);
    for (size_t i = 0; i < pattern->condition_count; i++) {
        const struct range range = pattern->conditions[i].range;
        evaluate(pattern->conditions[i].value, &lanes, values);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            active &= ~((uint32_t)(values[lane] < range.low || values[lane] > range.high) << lane);
    }
    evaluate(pattern->address, &lanes, values);
    memcpy(address, values, sizeof values);
    return active;
}

static int64_t warps_a_block(const struct pattern *pattern) {
    return (int64_t)howmany(volume(pattern->shape.block), WARP_SIZE);
}

struct counting {
    struct simulation result;
    int64_t effort_left;

    /* The last request that was measured. Neighbouring warps mostly repeat it. */
    uint64_t address[WARP_SIZE];
    uint32_t active;
    struct site_totals footprint;
};

/* Counts the request, moved `place` bytes on, `count` times. */
static void count_request(struct counting *counting, const struct site_row *site,
                          const uint64_t address[WARP_SIZE], uint32_t active, unsigned place,
                          int64_t count) {
    uint64_t moved[WARP_SIZE];
    uint64_t line = (address[0] + place) & ~(uint64_t)(LINE_BYTES - 1);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        moved[lane] = address[lane] + place - line;
    if (active != counting->active || memcmp(moved, counting->address, sizeof moved) != 0) {
        memcpy(counting->address, moved, sizeof moved);
        counting->active = active;
        counting->footprint = warp_footprint(site, moved, active);
    }
    totals_add(&counting->result.totals, &counting->footprint, count);
}

/* The copies of one request that lie whole periods after it. */
struct copies {
    int64_t at_place[LINE_BYTES];
    uint64_t count, drift_sum;
};

static void add_axis(struct copies *copies, int64_t drift, int64_t periods) {
    const uint64_t count = (uint64_t)periods;
    const uint64_t steps_in_all = count % 2 ? (count - 1) / 2 * count : count / 2 * (count - 1);
    const int64_t cycle = LINE_BYTES / common_divisor(drift, LINE_BYTES);
    if (periods == 1)
        return;
    const struct copies before = *copies;
    *copies = (struct copies){.count = before.count * count,
                              .drift_sum = before.drift_sum * count +
                                           before.count * (uint64_t)drift * steps_in_all};
    for (int64_t step = 0; step < MIN(periods, cycle); step++) {
        int64_t alike = howmany(periods - step, cycle);
        uint64_t move = (uint64_t)step * (uint64_t)drift;
        for (unsigned place = 0; place < LINE_BYTES; place++)
            copies->at_place[(place + move) % LINE_BYTES] += before.at_place[place] * alike;
    }
}

static void count_block(struct counting *counting, const struct pattern *pattern,
                        struct moment moment, const struct copies *copies) {
    unsigned places[LINE_BYTES];
    size_t place_count = 0;
    for (unsigned place = 0; place < LINE_BYTES; place++)
        if (copies->at_place[place])
            places[place_count++] = place;
    for (moment.warp = 0; moment.warp < warps_a_block(pattern); moment.warp++) {
        uint64_t address[WARP_SIZE];
        uint32_t active = pattern_request(pattern, &moment, address);
        counting->effort_left -= active ? (int64_t)place_count : 1;
        if (!active)
            continue;
        EACH_LANE (lane, active)
            counting->result.address_sum += address[lane] * copies->count + copies->drift_sum;
        for (size_t i = 0; i < place_count; i++)
            count_request(counting, &pattern->site, address, active, places[i],
                          copies->at_place[places[i]]);
    }
}

static void count_periods(struct counting *counting, const struct pattern *pattern,
                          const struct region *region, const struct period periods[AXES]) {
    double blocks = 1;
    for (unsigned axis = 0; axis < AXES; axis++)
        blocks *= (double)periods[axis].steps;
    if (blocks * (double)warps_a_block(pattern) > (double)counting->effort_left)
        counting->effort_left = -1;
    for (int64_t number = 0; counting->effort_left >= 0 && number < (int64_t)blocks; number++) {
        struct copies copies = {.at_place[0] = 1, .count = 1};
        int64_t at[AXES];
        int64_t rest = number;
        for (unsigned axis = 0; axis < AXES; axis++) {
            const struct range range = region->of[BLOCK_X + axis];
            at[axis] = range.low + rest % periods[axis].steps;
            rest /= periods[axis].steps;
            add_axis(&copies, periods[axis].drift,
                     howmany(range.high - at[axis] + 1, periods[axis].steps));
        }
        struct moment moment = {.block = {(uint32_t)at[0], (uint32_t)at[1], (uint32_t)at[2]},
                                .iteration = at[3]};
        count_block(counting, pattern, moment, &copies);
    }
}

/* Drops the conditions that hold throughout the region. False if one holds nowhere. */
static bool decide_conditions(struct pattern *pattern, const struct region *region) {
    size_t kept = 0;
    for (size_t i = 0; i < pattern->condition_count; i++) {
        const struct condition condition = pattern->conditions[i];
        struct range values = range_of(condition.value, region);
        if (values.high < condition.range.low || values.low > condition.range.high)
            return false;
        if (values.low < condition.range.low || values.high > condition.range.high)
            pattern->conditions[kept++] = condition;
    }
    pattern->condition_count = kept;
    return true;
}

static void count_region(struct counting *counting, struct pattern pattern,
                         const struct region *region) {
    struct period periods[AXES];
    enum variable to_halve = VARIABLE_COUNT;
    double widest_drift = 0;
    if (--counting->effort_left < 0 || !decide_conditions(&pattern, region))
        return;
    for (enum variable along = BLOCK_X; along <= ITERATION; along++) {
        const int64_t size = range_size(region->of[along]);
        struct period *period = &periods[along - BLOCK_X];
        *period = period_of(pattern.address, region, along);
        for (size_t i = 0; i < pattern.condition_count; i++) {
            struct period own = period_of(pattern.conditions[i].value, region, along);
            double drift = fabs((double)own.drift) * (double)size / (double)own.steps;
            *period = period_shared(*period, own, size);
            if (drift > widest_drift) {
                widest_drift = drift;
                to_halve = along;
            }
        }
    }
    if (to_halve == VARIABLE_COUNT) {
        count_periods(counting, &pattern, region, periods);
        return;
    }
    const struct range range = region->of[to_halve];
    const int64_t middle = range.low + range_size(range) / 2;
    struct region half = *region;
    region_narrow(&half, to_halve, (struct range){range.low, middle - 1});
    count_region(counting, pattern, &half);
    region_narrow(&half, to_halve, (struct range){middle, range.high});
    count_region(counting, pattern, &half);
}

/* Steps of an irrational share of each axis spread evenly, and fall in with no period. */
static struct site_totals estimate(const struct pattern *pattern, int64_t count) {
    static const double strides[] = {0.6180339887498949, 0.4142135623730951, 0.7320508075688772,
                                     0.6457513110645907, 0.3166247903553998};
    const uint32_t *grid = pattern->shape.grid;
    const double sizes[] = {grid[0], (double)pattern->iterations, (double)warps_a_block(pattern),
                            grid[1], grid[2]};
    struct counting counting = {0};
    double factor = (double)warps_in(&pattern->shape) * sizes[1] / (double)count;
    for (int64_t number = 0; number < count; number++) {
        int64_t at[COUNT_OF(sizes)];
        uint64_t address[WARP_SIZE];
        for (size_t axis = 0; axis < COUNT_OF(sizes); axis++) {
            double turns = ((double)number + 0.5) * strides[axis];
            at[axis] = (int64_t)((turns - floor(turns)) * sizes[axis]);
        }
        struct moment moment = {.block = {(uint32_t)at[0], (uint32_t)at[3], (uint32_t)at[4]},
                                .warp = (uint32_t)at[2],
                                .iteration = at[1]};
        uint32_t active = pattern_request(pattern, &moment, address);
        if (active)
            count_request(&counting, &pattern->site, address, active, 0, 1);
    }
    return totals_scaled(&counting.result.totals, factor);
}

struct simulation simulate(const struct pattern *pattern, int64_t effort) {
    struct counting counting = {.result.exact = true, .effort_left = effort};
    struct region region = whole_launch(&pattern->shape, pattern->iterations);
    struct pattern simpler = *pattern;
    simpler.address = simplified(reduced(pattern->address, &region));
    for (size_t i = 0; i < pattern->condition_count; i++)
        simpler.conditions[i].value = simplified(reduced(pattern->conditions[i].value, &region));
    count_region(&counting, simpler, &region);
    if (counting.effort_left >= 0)
        return counting.result;
    return (struct simulation){
        .totals = estimate(&simpler, MIN(effort / EFFORT_PER_ESTIMATED, MAX_ESTIMATED))};
}
