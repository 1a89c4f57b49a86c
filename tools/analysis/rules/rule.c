#include "tools/analysis/rules/rule.h"

#include <math.h>

#include "tools/analysis/rules/fit.h"

#define MOST_LANES 0.6 /* samples crowd at the edges, so this is far more of the launch */

/* In each, those come first whose rises the samples show most directly. */
#define LINEAR(source)                                                                             \
    { source, .linear = true }
static const struct coordinates usual_coordinates[] = {
    {{{ITERATION}, {BLOCK_Z}, LINEAR(BLOCK_Y), LINEAR(BLOCK_X), {THREAD_Z}, {THREAD_Y}, {THREAD_X}},
     7},
    {{{ITERATION}, {BLOCK_Z}, {BLOCK_Y}, {THREAD_Z}, {THREAD_Y}, {GLOBAL_X}}, 6},
    {{{ITERATION}, {THREAD_X}, {THREAD_Y}, {THREAD_Z}, {BLOCK_X}, {BLOCK_Y}, {BLOCK_Z}}, 7},
    {{{ITERATION}, {BLOCK_Z}, {THREAD_Z}, {GLOBAL_Y}, {GLOBAL_X}}, 5},
    {{{ITERATION}, {GLOBAL_X}, {BLOCK_Z}, {THREAD_Z}, {GLOBAL_Y}}, 5},
    {{{ITERATION}, {THREAD_X}, {BLOCK_X}, {BLOCK_Z}, {THREAD_Z}, {GLOBAL_Y}}, 6},
    {{{ITERATION}, {THREAD_NUMBER}, {BLOCK_X}, {BLOCK_Y}, {BLOCK_Z}}, 5},
    {{{BLOCK_Z}, {BLOCK_Y}, {THREAD_Z}, {THREAD_Y}, {GRID_STRIDE}}, 5},
    {{{GRID_STRIDE}, {BLOCK_Z}, {THREAD_Z}, {GLOBAL_Y}}, 4},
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

/* The share of the sampled lanes that it gives. Stops counting once that is below `least`. */
static double share_given(const struct rule *rule, const struct loop *loop, double least) {
    double sampled = 0;
    double missed = 0;
    EACH_ITEM (request, loop->requests)
        sampled += __builtin_popcount(request->active);
    EACH_ITEM (request, loop->requests) {
        struct lanes lanes;
        int64_t address[WARP_SIZE];
        lanes_at(&lanes, &loop->shape, &request->moment);
        evaluate(rule->pattern.address, &lanes, address);
        EACH_LANE (lane, request->active)
            missed += (uint64_t)address[lane] != request->address[lane];
        if (1 - missed / sampled < least)
            break;
    }
    return 1 - missed / sampled;
}

/* Format 1 has no sum that could settle a divisor, so there a reasoned one has to do. */
static bool is_in_doubt(const struct fit *fit, const struct loop *loop, bool used_held_out) {
    return used_held_out || (loop->spread ? fit->ambiguous : fit->guessed);
}

/* The held-out samples may settle a choice that went wrong. Then only the totals are left to check
 * on, so they must speak for the rule. */
bool fit_any_coordinates(struct rule *rule, const struct loop *loop, expression twist,
                         weighing *weigh) {
    bool loop_misfits = false;
    for (size_t i = 0; i < (loop->hurried ? 1 : COUNT_OF(usual_coordinates)); i++) {
        const bool is_flat = usual_coordinates[i].of[0].source != ITERATION;
        if (!are_distinct(&usual_coordinates[i], loop) || (is_flat ? twist != NULL : loop_misfits))
            continue;
        struct fit fit;
        for (int all = 0; all <= (int)loop->spread; all++) {
            if (!fit_coordinates(&fit, loop, &usual_coordinates[i], twist, all)) {
                loop_misfits |= fit.loop_misfits && !all;
                break;
            }
            rule_assemble(&fit.rule, loop);
            if (share_given(&fit.rule, loop, 1) < 1)
                continue;
            const enum evidence evidence = weigh(&fit, loop);
            fit.rule.rough =
                evidence == AGAINST || (evidence == NO_EVIDENCE && is_in_doubt(&fit, loop, all));
            if (!fit.rule.rough || !rule->pattern.address)
                *rule = fit.rule;
            if (!fit.rule.rough)
                return true;
        }
    }
    return false;
}

/* For a launch that was counted exactly, with the right threads taking part. */
static enum evidence weigh_exact_count(struct rule *rule, const struct traced_site *traced) {
    const struct site_totals *ours = &rule->simulated.totals;
    if (ours->bytes != traced->totals.bytes || ours->lines != traced->totals.lines ||
        (traced->has_address_sum && !sums_agree(rule->simulated.address_sum, traced)))
        return AGAINST;
    rule->confirmed = ours->cost == traced->totals.cost;
    /* What an atomic or a copy costs can depend on more than these addresses. */
    bool ordinary = traced->site->op != OP_ATOMIC && traced->site->instruction == INSTRUCTION_PLAIN;
    if (ordinary && !rule->confirmed)
        return AGAINST;
    return traced->has_address_sum ? FOR : NO_EVIDENCE;
}

static bool is_near(int64_t a, int64_t b, double tolerance) {
    return fabs((double)a - (double)b) <= tolerance * (double)b;
}

static enum evidence weigh_totals(struct fit *fit, const struct loop *loop) {
    struct rule *rule = &fit->rule;
    const struct site_totals *traced = &loop->sum.totals;
    const struct site_totals *ours = &rule->simulated.totals;
    if (fit->by_sum == AGAINST)
        return AGAINST;
    rule_fit_conditions(rule, loop);
    if (rule->simulated.exact && ours->requests == traced->requests && ours->lanes == traced->lanes)
        return weigh_exact_count(rule, &loop->sum);
    if (fit->by_sum == NO_EVIDENCE && is_near(ours->lanes, traced->lanes, 0.03) &&
        !is_near(ours->lines, traced->lines, 0.15))
        return AGAINST;
    return fit->by_sum;
}

bool rule_fit(struct rule *rule, const struct loop *loop) {
    expression twists[MAX_TWISTS];
    *rule = (struct rule){0};
    if (fit_any_coordinates(rule, loop, NULL, weigh_totals))
        return true;
    for (size_t i = 0, count = loop->hurried ? 0 : find_twists(loop, twists); i < count; i++)
        if (fit_any_coordinates(rule, loop, twists[i], weigh_totals))
            return true;
    if (rule->rough && !rule->simulated.totals.requests)
        rule_fit_conditions(rule, loop);
    return false;
}

bool rule_fit_most(struct rule *rule, const struct loop *loop) {
    static const struct coordinates coordinates = {.of = {LINEAR(THREAD_X),
                                                          LINEAR(THREAD_Y),
                                                          LINEAR(THREAD_Z),
                                                          LINEAR(BLOCK_X),
                                                          LINEAR(BLOCK_Y),
                                                          LINEAR(BLOCK_Z),
                                                          {ITERATION}},
                                                   .count = 7,
                                                   .tolerant = true};
    struct fit fit;
    size_t steady = 0;
    int64_t step;
    EACH_ITEM (request, loop->requests)
        steady += usual_step(request->address, request->active, &step);
    if (!loop->spread || 2 * steady <= loop->requests.count ||
        !fit_coordinates(&fit, loop, &coordinates, NULL, true))
        return false;
    rule_assemble(&fit.rule, loop);
    if (share_given(&fit.rule, loop, MOST_LANES) < MOST_LANES)
        return false;
    *rule = fit.rule;
    rule->rough = true;
    rule_fit_conditions(rule, loop);
    return true;
}
