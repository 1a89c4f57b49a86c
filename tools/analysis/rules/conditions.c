/* Which threads take part. Kernels mostly guard an access by a bound on some simple quantity. So
 * each such quantity is bounded by what the active lanes had, and those bounds are kept that rule
 * out the lanes known to be idle. */
#include <stdlib.h>

#include "common/sampling.h"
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

#define NO_SOURCE UINT32_MAX

struct quantity {
    struct condition bounds;
    source source; /* that it is, if any */
};

/* Of equally good bounds the earlier is kept, so those that samples give exactly come first. */
static size_t list_quantities(struct quantity quantities[MAX_QUANTITIES], const struct loop *loop) {
    static const source sources[] = {THREAD_X, THREAD_Y,    THREAD_Z,    GLOBAL_X,
                                     GLOBAL_Y, GRID_STRIDE, BLOCK_STRIDE};
    const struct shape *shape = &loop->shape;
    const expression x = variable(THREAD_X);
    const expression round = loop->iterations <= MAX_ROUNDS ? variable(ITERATION) : constant(0);
    const expression others[] = {
        modulo(thread_number(shape), WARP_SIZE),
        modulo(x, active_spacing(loop)),
        plus(times(variable(BLOCK_Z), shape->block[2]), variable(THREAD_Z)),
        operate(SHIFT_LEFT, offset_by(x, 1), round),
        operate(SHIFT_RIGHT, x, round),
    };
    const struct range empty = {BOUNDLESS, -BOUNDLESS};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        quantities[count++] =
            (struct quantity){.bounds = {source_value(sources[i], shape, loop->iterations), empty},
                              .source = sources[i]};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        quantities[count++] = (struct quantity){.bounds = {others[i], empty}, .source = NO_SOURCE};
    return count;
}

static void widen_bounds(struct quantity *quantities, size_t count, const struct loop *loop,
                         const struct moment *moment, uint32_t active) {
    struct lanes lanes;
    lanes_at(&lanes, &loop->shape, moment);
    for (size_t i = 0; i < count; i++) {
        struct range *range = &quantities[i].bounds.range;
        int64_t values[WARP_SIZE];
        evaluate(quantities[i].bounds.value, &lanes, values);
        EACH_LANE (lane, active) {
            range->low = MIN(range->low, values[lane]);
            range->high = MAX(range->high, values[lane]);
        }
    }
}

/* A warp's last round is seldom sampled, but some lane made it: take the first. */
static void bound_by_active_lanes(struct quantity *quantities, size_t count,
                                  const struct loop *loop) {
    EACH_ITEM (request, loop->requests) {
        struct moment last = request->moment;
        last.iteration = request->iterations - 1;
        widen_bounds(quantities, count, loop, &request->moment, request->active);
        if (!request->moment.iteration && last.iteration >= FIRST_ITERATIONS && !loop->straight)
            widen_bounds(quantities, count, loop, &last, request->active & -request->active);
    }
}

/* An image's last row and column need not have been sampled, but its highest address is in both. */
static void bound_by_highest_address(struct quantity *quantities, size_t count,
                                     const struct rule *rule, const struct loop *loop) {
    const struct digit *axes[2];
    size_t found = 0;
    int64_t left = (int64_t)loop->sum.highest - rule->origin;
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++) {
        const bool is_global = digit->source == GLOBAL_X || digit->source == GLOBAL_Y;
        if (is_global && digit->top && digit->divisor == 1 && digit->bytes > 0)
            axes[found++] = digit;
        else
            left -= MAX(digit->bytes, 0) * (digit->size - 1);
    }
    if (!loop->sum.has_range || !rule_is_plain(rule))
        return;
    const size_t coarser = found == 2 && axes[1]->bytes > axes[0]->bytes;
    for (size_t i = 0; i < found; i++) {
        const struct digit *axis = axes[i ^ coarser];
        const int64_t last = MIN(left / axis->bytes, axis->size - 1);
        left -= last * axis->bytes;
        for (struct quantity *quantity = quantities; quantity < quantities + count; quantity++)
            if (quantity->source == axis->source)
                quantity->bounds.range.high = MAX(quantity->bounds.range.high, last);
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

/* Returns the quantity that it bounded, or NULL. */
static const struct quantity *add_best_condition(struct pattern *pattern,
                                                 const struct quantity *quantities, size_t count,
                                                 struct idle_lanes *idle) {
    const struct quantity *best = NULL;
    int64_t most = 0;
    for (const struct quantity *quantity = quantities; quantity < quantities + count; quantity++) {
        struct range outside = rule_out(&quantity->bounds, idle, &pattern->shape, false);
        if (outside.low + outside.high > most) {
            most = outside.low + outside.high;
            best = quantity;
        }
    }
    if (!best)
        return NULL;
    const struct range outside = rule_out(&best->bounds, idle, &pattern->shape, true);
    pattern_require(pattern, best->bounds.value, outside.low ? best->bounds.range.low : -BOUNDLESS,
                    outside.high ? best->bounds.range.high : BOUNDLESS);
    return best;
}

/* The last active thread need not have been sampled. Then the count of lanes says where it is. */
static void stretch_bound(struct rule *rule, const struct site_totals *traced, size_t number) {
    struct pattern pattern = rule->pattern;
    struct condition *condition = &pattern.conditions[number];
    const int64_t lanes = rule->simulated.totals.lanes;
    if (!rule->simulated.exact || !lanes || lanes >= traced->lanes ||
        condition->range.high == BOUNDLESS)
        return;
    condition->range.high =
        (int64_t)((long double)(condition->range.high + 1) * traced->lanes / lanes + 0.5) - 1;
    struct simulation simulated = simulate(&pattern, USUAL_EFFORT);
    if (simulated.totals.lanes == traced->lanes) {
        rule->pattern = pattern;
        rule->simulated = simulated;
    }
}

/* The grid may be larger than the array. */
static void shorten_top_digit(struct rule *rule, source bounded, int64_t last) {
    for (struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count; digit++)
        if (digit->source == bounded && digit->top)
            digit->size = MIN(digit->size, (last + digit->shift) / digit->divisor + 1);
}

void rule_fit_conditions(struct rule *rule, const struct loop *loop) {
    struct pattern *pattern = &rule->pattern;
    struct idle_lanes idle = find_idle_lanes(loop);
    struct quantity quantities[MAX_QUANTITIES];
    const struct quantity *bounded[MOST_CONDITIONS];
    size_t conditions = 0;
    if (idle.count) {
        const size_t count = list_quantities(quantities, loop);
        bound_by_active_lanes(quantities, count, loop);
        bound_by_highest_address(quantities, count, rule, loop);
        while (conditions < MOST_CONDITIONS &&
               (bounded[conditions] = add_best_condition(pattern, quantities, count, &idle)))
            conditions++;
    }
    free(idle.items);
    rule->simulated = simulate(pattern, USUAL_EFFORT);
    for (size_t i = 0; i < conditions; i++) {
        stretch_bound(rule, &loop->sum.totals, i);
        shorten_top_digit(rule, bounded[i]->source, pattern->conditions[i].range.high);
    }
}
