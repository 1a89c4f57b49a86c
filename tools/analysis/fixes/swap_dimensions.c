/* Gives the lanes the dimension along which memory is contiguous. That may now be another axis of
 * the launch, the upper part of an index that is split by / and %, or an outer loop. */
#include "tools/analysis/fixes/method.h"

static bool is_along_x(source which) {
    return which == THREAD_X || which == BLOCK_X || which == GLOBAL_X || which >= THREAD_NUMBER;
}

/* An innermost loop is a thread's own row, which warp_per_row deals with. */
static bool could_go_to_lanes(const struct rule *rule, const struct digit *digit) {
    return llabs(digit->bytes) < SECTOR_BYTES && !digit->shift &&
           (digit->source != ITERATION || finest_digit(rule, digit_is_in_loop) == digit) &&
           (digit->source == BLOCK_X ||
            ((is_along_x(digit->source) || digit->source == ITERATION) && digit->divisor > 1));
}

static void propose(struct proposals *proposals, const struct explanation *explanation,
                    const struct access *target) {
    const struct shape *shape = &explanation->launch.shape;
    const struct digit *digit = finest_digit(&target->rule, could_go_to_lanes);
    if (!has_gaps(target) || !target->rule.pattern.address)
        return;
    for (int axis = 1; axis < 3; axis++)
        if (shape->block[axis] > 1 || shape->grid[axis] > 1)
            propose_blocks(proposals, explanation, (struct edit){.axis = axis});
    if (!digit || target->verdict.stride <= llabs(digit->bytes))
        return;
    struct edit *edit = APPEND(*proposals);
    edit->digit = *digit;
    if (digit->source != ITERATION) /* the grid may be larger than the array */
        edit->digit.size = MIN(digit->size, howmany(target->verdict.stride, llabs(digit->bytes)));
    edit->reduces = uses_space(explanation, SPACE_SHARED);
}

/* Whether the innermost loop steps by the block, and not by the grid. */
static bool strides_by_block(const struct rule *rule) {
    return !uses_variable(rule->pattern.address, GLOBAL_X);
}

/* The digit, as part of a flat index that also holds the lanes. Its size is 0 if the access has no
 * such part. */
static struct digit as_flat_digit(const struct draft *draft, const struct pattern *pattern) {
    const struct rule *rule = &draft->target->rule;
    struct digit digit = draft->edit.digit;
    if (digit.source == BLOCK_X) {
        digit.source = GLOBAL_X;
        digit.divisor *= pattern->shape.block[0];
    } else if (digit.source == THREAD_X &&
               volume(pattern->shape.block) == pattern->shape.block[0]) {
        digit.source = THREAD_NUMBER;
    } else if (digit.source == ITERATION) {
        /* Another access may run more or less often in each round of the outer loop. */
        const int64_t rounds = howmany(rule->pattern.iterations, digit.divisor);
        digit.source = strides_by_block(rule) ? BLOCK_STRIDE : GRID_STRIDE;
        digit.divisor = source_size(digit.source, &pattern->shape, pattern->iterations / rounds);
        digit.size = pattern->iterations % rounds ? 0 : digit.size;
    } else if (digit.source == THREAD_X ||
               (digit.source >= GRID_STRIDE && pattern->iterations != rule->pattern.iterations)) {
        digit.size = 0;
    }
    return digit;
}

/* Whether the access runs just once in each round of the outer loop, and is in order as it is. It
 * then has the inner loop's results, which are laid out anew. */
static bool has_results(const struct draft *draft, const struct access *access) {
    const struct digit *digit = &draft->edit.digit;
    const int64_t rounds = howmany(draft->target->rule.pattern.iterations, digit->divisor);
    return digit->source == ITERATION && access->rule.pattern.iterations == rounds &&
           !has_gaps(access);
}

/* The new index v has the digit lowest, then all that was below it. So the old index is
 * v / size % divisor + divisor * (v % size), plus what lies above both. */
static struct prediction rewrite_split(struct draft *draft, const struct access *access) {
    struct pattern after = access->rule.pattern;
    if (!after.address || (draft->edit.reduces && access->sum.site->space == SPACE_SHARED))
        return unjudged(draft, access);
    const struct digit digit = as_flat_digit(draft, &after);
    if (!digit.size || has_results(draft, access))
        return unchanged(access);
    const int64_t both = digit.divisor * digit.size;
    const expression index = source_value(digit.source, &after.shape, after.iterations);
    const expression old = plus(plus(modulo(over(index, digit.size), digit.divisor),
                                     times(modulo(index, digit.size), digit.divisor)),
                                times(over(index, both), both));
    const int64_t size = source_size(digit.source, &after.shape, after.iterations);
    expression replacements[VARIABLE_COUNT] = {0};
    replace_source(replacements, digit.source, old, &after);
    pattern_substitute(&after, replacements);
    if (size % both)
        pattern_require(&after, old, 0, size - 1);
    return predict_reordered(access, &after);
}

static struct prediction rewrite(struct draft *draft, const struct access *access) {
    return draft->edit.axis ? rewrite_axes(draft, access) : rewrite_split(draft, access);
}

const struct method swap_dimensions_method = {.propose = propose, .rewrite = rewrite};
