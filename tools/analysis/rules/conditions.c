/* Which threads take part. Kernels mostly guard an access by a bound on some simple quantity. So
 * each such quantity is bounded by what the active lanes had, and those bounds are kept that rule
 * out the lanes known to be idle. */
#include <stdlib.h>

#include "tools/analysis/rules/fit.h"

#define MAX_QUANTITIES 12
#define MOST_CONDITIONS 4

struct idle {
    struct moment moment;
    uint32_t lanes;
};

struct idle_lanes {
    struct idle *items;
    size_t count, capacity;
};

static bool was_sampled(const struct loop *loop, const struct moment *moment) {
    EACH_ITEM (request, loop->requests) {
        const struct moment *own = &request->moment;
        if (own->warp == moment->warp && own->block[0] == moment->block[0] &&
            own->block[1] == moment->block[1] && own->block[2] == moment->block[2])
            return true;
    }
    return false;
}

/* The first block's warps and the launch's last are always sampled, so a missing one was idle. */
static void add_missing_warps(struct idle_lanes *idle, const struct loop *loop) {
    const struct shape *shape = &loop->shape;
    const uint32_t warps = (uint32_t)howmany(volume(shape->block), WARP_SIZE);
    const struct moment last = {
        .block = {shape->grid[0] - 1, shape->grid[1] - 1, shape->grid[2] - 1}, .warp = warps - 1};
    for (uint32_t warp = 0; warp <= warps; warp++) {
        struct moment moment = warp < warps ? (struct moment){.warp = warp} : last;
        if (!was_sampled(loop, &moment))
            *APPEND(*idle) = (struct idle){moment, lanes_of_warp(shape->block, moment.warp)};
    }
}

static struct idle_lanes find_idle_lanes(const struct loop *loop) {
    struct idle_lanes idle = {0};
    EACH_ITEM (request, loop->requests) {
        const uint32_t present = lanes_of_warp(loop->shape.block, request->moment.warp);
        if (present & ~request->active)
            *APPEND(idle) = (struct idle){request->moment, present & ~request->active};
        if (!request->moment.iteration && request->iterations < loop->iterations) {
            struct idle *after_its_end = APPEND(idle);
            *after_its_end = (struct idle){request->moment, present};
            after_its_end->moment.iteration = request->iterations;
        }
    }
    if (loop->spread)
        add_missing_warps(&idle, loop);
    return idle;
}

/* The distance in x that all active lanes are multiples of apart, as under `t % 4 == 0`. */
static int64_t active_spacing(const struct loop *loop) {
    int64_t spacing = 0;
    int64_t first = -1;
    EACH_ITEM (request, loop->requests) {
        EACH_LANE (lane, spacing == 1 ? 0 : request->active) {
            int64_t x = (request->moment.warp * WARP_SIZE + lane) % loop->shape.block[0];
            first = first < 0 ? x : first;
            spacing = common_divisor(spacing, x - first);
        }
    }
    return MAX(spacing, 1);
}

/* Of equally good bounds the earlier is kept, so those that samples give exactly come first. */
static size_t list_quantities(struct condition quantities[MAX_QUANTITIES], const struct rule *rule,
                              const struct loop *loop) {
    const struct shape *shape = &loop->shape;
    const expression x = variable(THREAD_X);
    const expression listed[] = {
        x,
        variable(THREAD_Y),
        variable(THREAD_Z),
        modulo(thread_number(shape), WARP_SIZE),
        modulo(x, active_spacing(loop)),
        loop->sum.has_range && !rule->row ? rule->pattern.address : NULL,
        variable(GLOBAL_X),
        variable(GLOBAL_Y),
        source_value(GRID_STRIDE, shape, loop->iterations),
        source_value(BLOCK_STRIDE, shape, loop->iterations),
        loop->iterations <= 32 ? operate(SHIFT_LEFT, offset_by(x, 1), variable(ITERATION)) : NULL,
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(listed); i++)
        if (listed[i])
            quantities[count++] = (struct condition){listed[i], {BOUNDLESS, -BOUNDLESS}};
    return count;
}

static void bound_by_active_lanes(struct condition *quantities, size_t count,
                                  const struct rule *rule, const struct loop *loop) {
    EACH_ITEM (request, loop->requests) {
        struct lanes lanes;
        lanes_at(&lanes, &loop->shape, &request->moment);
        for (struct condition *quantity = quantities; quantity < quantities + count; quantity++) {
            int64_t values[WARP_SIZE];
            if (quantity->value == rule->pattern.address) {
                quantity->range =
                    (struct range){(int64_t)loop->sum.lowest, (int64_t)loop->sum.highest};
                continue;
            }
            evaluate(quantity->value, &lanes, values);
            EACH_LANE (lane, request->active) {
                quantity->range.low = MIN(quantity->range.low, values[lane]);
                quantity->range.high = MAX(quantity->range.high, values[lane]);
            }
        }
    }
}

/* How many idle lanes lie below and above the bounds. With `settle`, they are struck off. */
static struct range rule_out(const struct condition *bounds, struct idle_lanes *idle,
                             const struct shape *shape, bool settle) {
    struct range outside = {0};
    EACH_ITEM (request, *idle) {
        struct lanes lanes;
        int64_t values[WARP_SIZE];
        if (!request->lanes)
            continue;
        lanes_at(&lanes, shape, &request->moment);
        evaluate(bounds->value, &lanes, values);
        EACH_LANE (lane, request->lanes) {
            bool below = values[lane] < bounds->range.low;
            bool above = values[lane] > bounds->range.high;
            outside.low += below;
            outside.high += above;
            request->lanes &= ~((uint32_t)(settle && (below || above)) << lane);
        }
    }
    return outside;
}

static bool add_best_condition(struct pattern *pattern, const struct condition *quantities,
                               size_t count, struct idle_lanes *idle) {
    const struct condition *best = NULL;
    int64_t most = 0;
    for (const struct condition *quantity = quantities; quantity < quantities + count; quantity++) {
        struct range outside = rule_out(quantity, idle, &pattern->shape, false);
        if (outside.low + outside.high > most) {
            most = outside.low + outside.high;
            best = quantity;
        }
    }
    if (!best)
        return false;
    struct range outside = rule_out(best, idle, &pattern->shape, true);
    pattern_require(pattern, best->value, outside.low ? best->range.low : -BOUNDLESS,
                    outside.high ? best->range.high : BOUNDLESS);
    return true;
}

/* The last active thread need not have been sampled. Then the count of lanes says where it is. */
static void stretch_bound(struct rule *rule, const struct site_totals *traced, size_t number) {
    struct pattern pattern = rule->pattern;
    struct condition *condition = &pattern.conditions[number];
    const int64_t lanes = rule->simulated.totals.lanes;
    if (!rule->simulated.exact || !lanes || lanes >= traced->lanes ||
        condition->range.high == BOUNDLESS || condition->value == pattern.address)
        return;
    condition->range.high =
        (int64_t)((long double)(condition->range.high + 1) * traced->lanes / lanes + 0.5) - 1;
    struct simulation simulated = simulate(&pattern, USUAL_EFFORT);
    if (simulated.totals.lanes == traced->lanes) {
        rule->pattern = pattern;
        rule->simulated = simulated;
    }
}

void rule_fit_conditions(struct rule *rule, const struct loop *loop) {
    struct idle_lanes idle = find_idle_lanes(loop);
    if (idle.count) {
        struct condition quantities[MAX_QUANTITIES];
        size_t count = list_quantities(quantities, rule, loop);
        bound_by_active_lanes(quantities, count, rule, loop);
        for (int left = MOST_CONDITIONS; left; left--)
            if (!add_best_condition(&rule->pattern, quantities, count, &idle))
                break;
    }
    free(idle.items);
    rule->simulated = simulate(&rule->pattern, USUAL_EFFORT);
    for (size_t i = 0; i < rule->pattern.condition_count; i++)
        stretch_bound(rule, &loop->sum.totals, i);
}
