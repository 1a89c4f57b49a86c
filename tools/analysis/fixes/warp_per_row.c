/* Several lanes share the row that one thread walked, and take its elements in turn. */
#include <math.h>

#include "tools/analysis/fixes/method.h"

#define LEAST_ROW 4
#define LONGEST_CHUNK 16 /* a thread that takes more elements probably has a row of the problem */
#define FULL_GPU_THREADS 270000 /* as many as a large GPU holds at once */

static bool walks_a_row(const struct access *access) {
    const struct digit *walk = finest_digit(&access->rule, is_innermost_loop);
    return walk && llabs(walk->bytes) < SECTOR_BYTES;
}

static bool writes_rows(const struct explanation *explanation) {
    EACH_ITEM (access, explanation->accesses)
        if (access->sum.site->op != OP_LOAD && walks_a_row(access))
            return true;
    return false;
}

/* No lane needs another's result only if the kernel reads each row once, and writes rows. */
static bool needs_reduction(const struct explanation *explanation) {
    EACH_ITEM (access, explanation->accesses) {
        const bool reads = access->sum.site->op == OP_LOAD;
        if (!reads && !walks_a_row(access))
            return true;
        EACH_ACCESS (other, access->array)
            if (reads && other->sum.site->op == OP_LOAD && walks_a_row(access) &&
                walks_a_row(other) && other->sum.site->line != access->sum.site->line)
                return true;
    }
    return !writes_rows(explanation);
}

/* False for a window, which other threads' windows overlap. */
static bool is_own_row(const struct rule *rule, const struct digit *walk) {
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (digit->source != ITERATION && llabs(digit->bytes) < llabs(walk->bytes) * walk->size)
            return false;
    return true;
}

/* Starting a thread and combining its result cost about as much as a few elements. So each lane
 * should keep four, or two where there is a row to write. A launch that cannot fill the GPU gains
 * more from further lanes than that costs. */
static int64_t lanes_for(double length, double threads, bool writes) {
    const double most = writes ? (length + 1) / 2 : length / 4;
    int64_t lanes = 2;
    while (lanes < WARP_SIZE &&
           (2 * (double)lanes <= most ||
            (2 * (double)lanes <= length && 2 * (double)lanes * threads <= FULL_GPU_THREADS)))
        lanes *= 2;
    return lanes;
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    const struct shape *shape = &explanation->launch.shape;
    const struct rule *rule = &target->rule;
    const struct digit *walk = finest_digit(rule, is_innermost_loop);
    if (!has_gaps(target) || !walks_a_row(target) || target->is_fields || !is_own_row(rule, walk) ||
        has_recurrence(explanation))
        return;
    const double threads = (double)volume(shape->grid) * (double)volume(shape->block);
    const double length =
        rule->ragged ? (double)target->sum.totals.lanes / threads : (double)walk->size;
    const int64_t lanes = lanes_for(length, threads, writes_rows(explanation));
    const bool reduces = needs_reduction(explanation);
    const bool fits_a_vector = !rule->ragged && walk->size * llabs(walk->bytes) <= WIDEST_ACCESS;
    const bool is_flat = volume(shape->block) == shape->block[0] && !target->verdict.other_axis;
    if (length >= (rule->ragged ? 2 : LEAST_ROW) && shape->grid[0] <= INT32_MAX / lanes)
        *APPEND(*proposals) = (struct edit){.digit = *walk,
                                            .lanes = lanes,
                                            .elements = llround(length),
                                            .is_customary = is_flat && !fits_a_vector &&
                                                            (reduces || length > LONGEST_CHUNK),
                                            .reduces = reduces};
}

/* How many of the access's iterations make one row; 1 if it lies outside the loop. */
static int64_t row_length(const struct draft *draft, const struct access *access) {
    const int64_t iterations = access->rule.pattern.iterations;
    const int64_t length = draft->edit.digit.size;
    if (draft->target->rule.ragged)
        return 2 * access->sum.totals.lanes > draft->target->sum.totals.lanes ? iterations : 1;
    if (iterations * length == draft->target->rule.pattern.iterations)
        return 1;
    if (iterations % length == 0)
        return length;
    return 2 * iterations > length && !access->straight ? iterations : 1;
}

static bool has_loop_of(const struct rule *rule, int64_t iterations) {
    for (const struct digit *digit = rule->digits; digit < rule->digits + rule->digit_count;
         digit++)
        if (digit->source == ITERATION &&
            (digit->divisor == iterations || digit->divisor * digit->size == iterations))
            return true;
    return false;
}

/* How often the access runs for one element of the row: more than once in a loop of its own. */
static int64_t inner_iterations(const struct rule *rule, int64_t length) {
    const int64_t inner = rule->pattern.iterations / length;
    return inner > 1 && has_loop_of(rule, inner) && !has_loop_of(rule, length) ? inner : 1;
}

/* A gather inside the loop keeps its sectors, and is made in as many requests as the row. */
static struct prediction without_rule(struct draft *draft, const struct access *access) {
    const struct site_totals *row = &draft->at_target.totals;
    struct site_totals totals = access->sum.totals;
    if (2 * totals.lanes <= row->lanes)
        return unjudged(draft, access);
    draft->unjudged++;
    totals.requests = llround((double)row->requests * ratio(totals.lanes, row->lanes));
    totals.cost = MAX(totals.cost, totals.requests);
    totals.lines = MAX(totals.lines, access->sum.site->space == SPACE_SHARED ? 0 : totals.requests);
    return predict_totals(access, totals, false);
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    const int64_t lanes = draft->edit.lanes;
    const expression lane = modulo(variable(GLOBAL_X), lanes);
    struct pattern after = access->rule.pattern;
    expression replacements[VARIABLE_COUNT] = {0};
    draft->shape.grid[0] = draft->explanation->launch.shape.grid[0] * (uint32_t)lanes;
    if (!after.address)
        return without_rule(draft, access);
    const int64_t length = row_length(draft, access);
    const int64_t rounds = howmany(length, lanes);
    const int64_t inner = inner_iterations(&access->rule, length);
    const expression round = over(variable(ITERATION), inner);
    const expression element = plus(times(modulo(round, rounds), lanes), lane);
    const expression old_round = plus(element, times(over(round, rounds), length));
    replace_source(replacements, GLOBAL_X, over(variable(GLOBAL_X), lanes), &after);
    if (length > 1)
        replacements[ITERATION] = plus(times(old_round, inner), modulo(variable(ITERATION), inner));
    pattern_substitute(&after, replacements);
    after.shape = draft->shape;
    if (length > 1) {
        after.iterations = after.iterations / length * rounds;
        pattern_require(&after, element, 0, length - 1);
        return predict_reordered(access, &after);
    }
    if (access->sum.site->op != OP_LOAD)
        pattern_require(&after, lane, 0, 0);
    return predict_changed(access, &after);
}

const struct method warp_per_row_method = {.propose = propose, .rewrite = rewrite, .effort = 0.1};
