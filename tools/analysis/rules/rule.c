#include "tools/analysis/rules/rule.h"

#include <math.h>

#include "tools/analysis/rules/fit.h"

/* Summing every request's first address takes about 20 ns a request. */
#define SUMMED_REQUESTS (1 << 18)
#define SUMMED_REQUESTS_FOR_PROOF (1 << 22)
#define WINDOW_MASK 0xffffffU /* in a cluster, a shared address's top byte names a block */

/* In each, those come first whose rises the samples show most directly. */
static const struct coordinates usual_coordinates[] = {
    {{{ITERATION}, {BLOCK_Z}, {BLOCK_Y}, {BLOCK_X}, {THREAD_Z}, {THREAD_Y}, {THREAD_X}}, 7},
    {{{ITERATION}, {BLOCK_Z}, {BLOCK_Y}, {THREAD_Z}, {THREAD_Y}, {GLOBAL_X}}, 6},
    {{{ITERATION}, {BLOCK_Z}, {THREAD_Z}, {GLOBAL_Y}, {GLOBAL_X}}, 5},
    {{{ITERATION}, {BLOCK_Z}, {BLOCK_Y}, {BLOCK_X}, {THREAD_NUMBER}}, 5},
    {{{BLOCK_Z}, {BLOCK_Y}, {THREAD_Z}, {THREAD_Y}, {GRID_STRIDE}}, 5},
    {{{BLOCK_Z}, {BLOCK_Y}, {BLOCK_X}, {BLOCK_STRIDE}}, 4},
    {{{BLOCK_Z}, {BLOCK_Y}, {BLOCK_CHUNK}}, 3},
};

/* False where a flat index would be just one of its parts, which earlier coordinates have. */
static bool are_distinct(const struct coordinates *coordinates, const struct loop *loop) {
    const struct shape *shape = &loop->shape;
    for (size_t i = 0; i < coordinates->count; i++) {
        const source which = coordinates->of[i].source;
        bool spans_blocks = which == GLOBAL_X || which == GRID_STRIDE || which == BLOCK_CHUNK;
        if ((which == GLOBAL_Y && (shape->grid[1] == 1 || shape->block[1] == 1)) ||
            (which == THREAD_NUMBER && volume(shape->block) == shape->block[0]) ||
            (which >= GRID_STRIDE && loop->iterations == 1) ||
            (spans_blocks && shape->grid[0] == 1 && shape->grid[1] == 1))
            return false;
    }
    return true;
}

bool rule_gives_samples(const struct rule *rule, const struct loop *loop) {
    EACH_ITEM (request, loop->requests) {
        struct lanes lanes;
        int64_t address[WARP_SIZE];
        lanes_at(&lanes, &loop->shape, &request->moment);
        evaluate(rule->pattern.address, &lanes, address);
        EACH_LANE (lane, request->active)
            if ((uint64_t)address[lane] != request->address[lane])
                return false;
    }
    return true;
}

bool fit_any_coordinates(struct rule *rule, const struct loop *loop, expression twist,
                         acceptance *accept) {
    for (size_t i = 0; i < COUNT_OF(usual_coordinates); i++) {
        if (!are_distinct(&usual_coordinates[i], loop))
            continue;
        /* The held-out samples may settle a choice that went wrong. Then only the totals are left
         * to check on, so they must prove the rule. */
        struct fit fit;
        for (int all = 0; all <= (int)loop->spread; all++) {
            if (!fit_coordinates(&fit, loop, &usual_coordinates[i], twist, all))
                break;
            rule_assemble(&fit.rule, loop);
            if (!rule_gives_samples(&fit.rule, loop))
                continue;
            if (!accept(&fit.rule, loop, fit.guessed || all))
                continue;
            *rule = fit.rule;
            return true;
        }
    }
    return false;
}

static bool sums_agree(const struct simulation *simulated, const struct traced_site *traced) {
    uint64_t mask = traced->site->space == SPACE_GLOBAL ? UINT64_MAX : WINDOW_MASK;
    return !((simulated->address_sum ^ traced->address_sum) & mask);
}

enum evidence { AGAINST, NONE, FOR };

/* For a launch that was counted exactly, with the right threads taking part. */
static enum evidence weigh_exact_count(struct rule *rule, const struct traced_site *traced) {
    const struct site_totals *ours = &rule->simulated.totals;
    if (ours->bytes != traced->totals.bytes || ours->lines != traced->totals.lines ||
        (traced->has_address_sum && !sums_agree(&rule->simulated, traced)))
        return AGAINST;
    rule->confirmed = ours->cost == traced->totals.cost;
    /* What an atomic or a copy costs can depend on more than these addresses. */
    bool ordinary = traced->site->op != OP_ATOMIC && traced->site->instruction == INSTRUCTION_PLAIN;
    if (ordinary && !rule->confirmed)
        return AGAINST;
    return traced->has_address_sum ? FOR : NONE;
}

static enum evidence weigh_address_sum(const struct rule *rule, const struct loop *loop,
                                       int64_t most_requests) {
    const struct traced_site *traced = &loop->sum;
    if (!traced->has_address_sum ||
        (double)warps_in(&loop->shape) * (double)loop->iterations > (double)most_requests)
        return NONE;
    struct simulation first_lanes = simulate_first_lanes(&rule->pattern);
    if (first_lanes.totals.requests != traced->totals.requests)
        return NONE;
    return sums_agree(&first_lanes, traced) ? FOR : AGAINST;
}

static bool is_near(int64_t a, int64_t b, double tolerance) {
    return fabs((double)a - (double)b) <= tolerance * (double)b;
}

static bool agrees_with_totals(struct rule *rule, const struct loop *loop, bool needs_proof) {
    const struct site_totals *traced = &loop->sum.totals;
    const struct site_totals *ours = &rule->simulated.totals;
    enum evidence evidence = NONE;
    rule_fit_conditions(rule, loop);
    if (rule->simulated.exact) {
        if (ours->requests == traced->requests && ours->lanes == traced->lanes)
            evidence = weigh_exact_count(rule, &loop->sum);
    } else if (is_near(ours->lanes, traced->lanes, 0.03)) {
        evidence = weigh_address_sum(rule, loop,
                                     needs_proof ? SUMMED_REQUESTS_FOR_PROOF : SUMMED_REQUESTS);
        if (evidence == NONE && !is_near(ours->lines, traced->lines, 0.15))
            evidence = AGAINST;
    }
    return evidence == FOR || (evidence == NONE && !needs_proof);
}

bool rule_fit(struct rule *rule, const struct loop *loop) {
    expression twists[MAX_TWISTS];
    if (fit_any_coordinates(rule, loop, NULL, agrees_with_totals))
        return true;
    for (size_t i = 0, count = find_twists(loop, twists); i < count; i++)
        if (fit_any_coordinates(rule, loop, twists[i], agrees_with_totals))
            return true;
    return false;
}
