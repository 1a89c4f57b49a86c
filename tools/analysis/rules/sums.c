/* The patch adds up every address of the launch. A rule's sum has a closed form, so this checks a
 * rule at all addresses at once, and also finds a divisor that the samples only bracket. */
#include <math.h>

#include "tools/analysis/rules/fit.h"

#define WINDOW_MASK 0xffffffU /* in a cluster, a shared address's top byte names a block */

bool sums_agree(uint64_t sum, const struct traced_site *traced) {
    const uint64_t mask = traced->site->space == SPACE_GLOBAL ? UINT64_MAX : WINDOW_MASK;
    return !((sum ^ traced->address_sum) & mask);
}

/* Of v / divisor, for each v below `end`. */
static uint64_t quotients_below(int64_t end, int64_t divisor) {
    const uint64_t whole = (uint64_t)(end / divisor);
    const uint64_t pairs = whole % 2 ? (whole - 1) / 2 * whole : whole / 2 * (whole - 1);
    return pairs * (uint64_t)divisor + whole * (uint64_t)(end % divisor);
}

/* Of a staircase whose coordinate takes each value below `extent` equally often. */
static uint64_t staircase_sum(const struct staircase *staircase, int64_t extent, int64_t lanes) {
    uint64_t sum = 0;
    for (const struct stair *stair = staircase->stairs;
         stair < staircase->stairs + staircase->count; stair++)
        sum +=
            (uint64_t)stair->bytes * (quotients_below(extent + staircase->shift, stair->divisor) -
                                      quotients_below(staircase->shift, stair->divisor));
    return sum * (uint64_t)(lanes / extent);
}

/* The digits above it keep their sizes. */
static struct staircase with_divisor(struct staircase staircase, size_t number, int64_t divisor) {
    const int64_t old = staircase.stairs[number].divisor;
    for (size_t i = number; i < staircase.count; i++)
        staircase.stairs[i].divisor = staircase.stairs[i].divisor / old * divisor;
    return staircase;
}

/* Halves each stair's bracket, in search of a divisor that makes the sum `wanted`. */
static bool find_divisor(struct staircase *staircase, int64_t extent, int64_t lanes,
                         uint64_t wanted) {
    if (staircase->shift || !staircase_is_nested(staircase))
        return false;
    for (size_t number = staircase->count; number--;) {
        const int64_t unit = number ? staircase->stairs[number - 1].divisor : 1;
        const struct range bracket = staircase->stairs[number].bracket;
        int64_t low = howmany(bracket.low, unit);
        int64_t high = bracket.high / unit;
        while (low <= high) {
            const int64_t middle = low + (high - low) / 2;
            const struct staircase tried = with_divisor(*staircase, number, middle * unit);
            const int64_t surplus = (int64_t)(staircase_sum(&tried, extent, lanes) - wanted);
            if (!surplus) {
                *staircase = tried;
                return true;
            }
            if ((surplus > 0) == (staircase->stairs[number].bytes > 0))
                low = middle + 1;
            else
                high = middle - 1;
        }
    }
    return false;
}

/* `sum` is that of all parts but the staircases. */
static bool settle_within(struct fit *fit, const struct loop *loop, const int64_t *extents,
                          size_t count, uint64_t sum) {
    const int64_t lanes = loop->sum.totals.lanes;
    for (size_t i = 0; i < count; i++)
        sum += staircase_sum(&fit->staircases[i], extents[i], lanes);
    if (sums_agree(sum, &loop->sum))
        return true;
    for (size_t i = 0; i < count; i++) {
        const uint64_t others = sum - staircase_sum(&fit->staircases[i], extents[i], lanes);
        if (find_divisor(&fit->staircases[i], extents[i], lanes, loop->sum.address_sum - others))
            return true;
    }
    return false;
}

/* 0 if they are too many to count. */
static int64_t lanes_if_all_were_active(const struct loop *loop) {
    const double lanes = (double)volume(loop->shape.grid) * (double)volume(loop->shape.block) *
                         (double)loop->iterations;
    return lanes < 0x1p52 ? (int64_t)lanes : 0;
}

enum evidence settle_by_sum(struct fit *fit, const struct loop *loop,
                            const struct coordinates *coordinates) {
    const int64_t lanes = loop->sum.totals.lanes;
    const int64_t all = lanes_if_all_were_active(loop);
    uint64_t sum = (uint64_t)fit->rule.origin * (uint64_t)lanes;
    int64_t extents[MAX_COORDINATES];
    if (!loop->sum.has_address_sum || lanes > all || (fit->rule.twist && lanes != all))
        return NO_EVIDENCE;
    if (fit->rule.twist) {
        const struct pattern alone = {.site = *loop->sum.site,
                                      .shape = loop->shape,
                                      .iterations = loop->iterations,
                                      .address = fit->rule.twist};
        const struct simulation twist = simulate(&alone, USUAL_EFFORT);
        if (!twist.exact)
            return NO_EVIDENCE;
        sum += twist.address_sum;
    }
    for (size_t i = 0; i < coordinates->count; i++)
        extents[i] = source_size(coordinates->of[i].source, &loop->shape, loop->iterations);
    if (lanes == all)
        return settle_within(fit, loop, extents, coordinates->count, sum) ? FOR : AGAINST;

    /* Some lanes are idle. A bound on one coordinate may be why. */
    for (size_t i = 0; i < coordinates->count; i++) {
        const int64_t size = extents[i];
        if (size < 1 || all < size || lanes % (all / size))
            continue;
        extents[i] = lanes / (all / size);
        if (settle_within(fit, loop, extents, coordinates->count, sum))
            return FOR;
        extents[i] = size;
    }
    return NO_EVIDENCE;
}

/* `share` of the threads are active: the first ones, if it is below 1. */
static uint64_t digit_sum(const struct digit *digit, const struct loop *loop, double share) {
    const int64_t size = source_size(digit->source, &loop->shape, loop->iterations);
    const struct staircase staircase = {
        .stairs = {{.divisor = digit->divisor, .bytes = digit->bytes},
                   {.divisor = digit->divisor * digit->size, .bytes = -digit->bytes * digit->size}},
        .count = digit->top ? 1 : 2,
        .shift = digit->shift};
    const int64_t extent = digit->source == GLOBAL_X ? llround(share * (double)size) : size;
    return staircase_sum(&staircase, MAX(extent, 1), loop->sum.totals.lanes);
}

enum evidence weigh_rows_by_sum(const struct rule *rule, const struct loop *loop) {
    const int64_t lanes = loop->sum.totals.lanes;
    const int64_t all = lanes_if_all_were_active(loop);
    const struct region launch = whole_launch(&loop->shape, loop->iterations);
    const expression key = rule->row->left;
    /* A bounds check leaves out whole keys, unless they come round again. */
    const int64_t sharing =
        (key->operation == MODULO ? lanes : all) / range_size(range_of(key, &launch));
    if (!loop->sum.has_address_sum || !all || !sharing || lanes % sharing || rule->twist)
        return NO_EVIDENCE;
    uint64_t rows = loop->sum.address_sum - (uint64_t)rule->origin * (uint64_t)lanes;
    for (size_t i = 0; i < rule->digit_count; i++)
        rows -= digit_sum(&rule->digits[i], loop, ratio(lanes, all));
    if ((int64_t)rows % sharing == 0 && (int64_t)rows / sharing % rule->row_bytes == 0)
        return FOR;
    return lanes == all && loop->sum.site->space == SPACE_GLOBAL ? AGAINST : NO_EVIDENCE;
}
